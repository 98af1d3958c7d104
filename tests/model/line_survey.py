"""A small simulated survey from which tests build designs."""

import numpy as np
import pandas as pd

from dialectloss.config import Config
from dialectloss.data.prepare import prepare_study
from dialectloss.model.build import build_design
from dialectloss.model.validation import validate_models


class LineSurvey:
    """Twelve units on a line, with 8 people and 20 words in each. Tests may modify its tables and settings."""

    def __init__(self):
        rng, ids = np.random.default_rng(4), [f"U{number:02}" for number in range(12)]
        self.units = pd.DataFrame(
            {
                "unit": ids,
                "district": np.repeat(["D1", "D2", "D3"], 4),
                "lon": 136 + np.arange(12) / 100,
                "lat": 35.0,
                "growth": rng.normal(0, 0.2, 12),
                "distance": rng.uniform(1, 90, 12).round(1),
                "height": rng.normal(200, 50, 12),
                "kind": ["farm", "port", "town"] * 4,
            }
        )
        young = np.tile(np.repeat([0, 1], 4), 12)
        people = {"unit": np.repeat(ids, 8), "born": np.where(young, 2001, rng.integers(1930, 1955, 96))}
        answers = rng.random((96, 20)) < np.linspace(0.15, 0.8, 20) * (1 - 0.6 * young[:, None])
        self.responses = pd.DataFrame(people).join(pd.DataFrame(answers * 1.0).add_prefix("w"))
        self.settings = {
            "waves": ["one"],
            "units": {"file": "units.csv", "district": "district", "longitude": "lon", "latitude": "lat"},
            "responses": {"file": "responses.csv", "unit": "unit", "birth_year": "born", "blank": "not_asked"},
            "generations": {"old": {"to": 1959}, "young": {"from": 1990}},
            "exposure": {"column": "growth"},
            "covariates": ["height"],
        }

    def prepare(self, **models):
        config = Config.model_validate(self.settings | {"models": models})
        tables = {"units.csv": self.units, "responses.csv": self.responses}
        study = prepare_study(config, tables, config.formula_columns)
        validate_models(study, config.declared_models.values(), config.priors)
        return study, config

    def build_design(self, name="custom", **settings):
        study, config = self.prepare(**({name: settings} if settings else {}))
        return build_design(study, config.declared_models[name], config.priors)
