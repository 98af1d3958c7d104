import numpy as np
import pandas as pd

from dialectloss.data.covariates import encode_covariates
from dialectloss.data.names import DERIVED_NAMES
from dialectloss.data.trials import build_answer_rows


def encode(columns, taken=()):
    return encode_covariates(pd.DataFrame(columns), np.ones(3, bool), taken)[:2]


def test_encode_covariates_keeps_values_apart_from_every_derived_name():
    encoded, standardization = encode({name: [1.0, 3.0, 5.0] for name in sorted(DERIVED_NAMES)})
    assert encoded.to_dict("list") == {f"{name}_covariate": [-1, 0, 1] for name in DERIVED_NAMES}
    assert standardization == dict.fromkeys(encoded, (3, 2))


def test_encode_covariates_gives_colliding_columns_distinct_names():
    rising, falling = [1.0, 2.0, 3.0], [3.0, 2.0, 1.0]
    columns = {"loss": rising, "loss_covariate": falling, "kind[b]": rising, "kind": list("abb"), "area": falling}
    assert encode(columns, taken=["area"])[0].iloc[0].to_dict() == {
        "loss_covariate_covariate": -1,
        "loss_covariate": 1,
        "kind[b]": -1,
        "kind_covariate[b]": 0,
        "area_covariate": 1,
    }


def test_derived_names_cover_derived_columns(simulated_study):
    rows = build_answer_rows(simulated_study, with_adjustments=True)
    assert {*simulated_study.units, *rows} <= DERIVED_NAMES
