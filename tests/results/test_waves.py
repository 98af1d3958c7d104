from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from dialectloss.config.models import BUILT_IN_MODELS
from dialectloss.data.simulator import Scenario, simulate_study
from dialectloss.results.waves import WaveSlopes, compare_waves

DRAWS = stats.norm.ppf((np.arange(8000) + 0.5) / 8000, 0.3, 0.1)


def make_wave(name, study, slopes):
    return WaveSlopes(
        name,
        study,
        slopes,
        BUILT_IN_MODELS,
        {model: 25.0 * BUILT_IN_MODELS[model].loss_sign * DRAWS for model in slopes},
    )


@pytest.fixture(scope="module")
def study():
    return simulate_study(Scenario(units=9, districts=3, concepts=4), 1)


def test_compare_waves_rescales_slopes_and_treats_posteriors_as_independent(study):
    mean, sd = study.standardization["exposure"]
    wider_study = replace(study, standardization={"exposure": (mean, 2 * sd)})
    waves = [
        make_wave(name, wave_study, {"base": DRAWS})
        for name, wave_study in zip("abc", (study, wider_study, study), strict=True)
    ]
    tables = compare_waves(waves, 1)
    assert tables["slopes"]["mean"].tolist() == pytest.approx([0.3, 0.15, 0.3])
    differences = tables["differences"].set_index(["earlier", "later"])
    assert differences["mean"].to_dict() == pytest.approx({("a", "b"): -0.15, ("a", "c"): 0, ("b", "c"): 0.15})
    # Waves a and c have the very same draws, which in their stored order would differ by nothing.
    assert differences["sd"].tolist() == pytest.approx(np.hypot(0.1, [0.05, 0.1, 0.05]), rel=0.03)
    pd.testing.assert_frame_equal(compare_waves(waves[:2], 1)["differences"], tables["differences"][:1])


@pytest.mark.parametrize(
    ("change", "statuses"),
    [
        ({"loss_definition": "usage"}, ["other_loss", "pass"]),
        ({"exposure_kind": "log_growth"}, ["other_exposure", "other_exposure"]),
    ],
)
def test_compare_waves_omits_difference_of_incomparable_waves(study, change, statuses):
    slopes = {"base": DRAWS, "count": DRAWS}
    tables = compare_waves([make_wave("a", study, slopes), make_wave("b", replace(study, **change), slopes)], 1)
    assert tables["differences"]["status"].tolist() == statuses
    assert tables["differences"]["mean"].notna().tolist() == [status == "pass" for status in statuses]
    assert tables["unit_changes"]["change"].isna().all() == ("loss_definition" in change)
