import io

import numpy as np
import xarray as xr

from dialectloss.estimands.main_fit import build_main_design, fit_model
from dialectloss.inference.datatree import load_posterior
from dialectloss.inference.result import FitResult


def test_fit_model_stores_draws_under_any_column_name(survey):
    columns = ["people/km2", "people∕km2", "draw", "level_district", ".", "_nc4_non_coord_a"]
    rng = np.random.default_rng(0)
    survey.units = survey.units.assign(**{name: rng.normal(size=12) for name in columns})
    survey.settings |= {"sampler": {"warmup": 100, "draws": 50}, "gates": {"retries": 0}}
    formula = f"exposure + `{'` + `'.join(columns)}` + (1 + `people/km2` | district)"
    study, config = survey.prepare(custom={"response": "loss", "formula": formula})
    design, tree = build_main_design(study, config, "custom"), fit_model(study, config, "custom").draws()
    with xr.open_datatree(io.BytesIO(bytes(tree.to_netcdf(engine="h5netcdf"))), engine="h5netcdf") as stored:
        posterior = load_posterior(design, FitResult("pass", draws=lambda: stored))
    assert (posterior["people/km2"] == tree["posterior"]["people∕km2"]).all()
    assert len({posterior[name].tobytes() for name in columns}) == len(columns)
    assert posterior["effect_district_people/km2"].shape == (4, 50, 3)
