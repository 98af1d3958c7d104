"""What a bundle adds to a wave's results: each model's rows and Stan data, and the R script that refits them."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import pandas as pd

from dialectloss.audit.brms import render_r_script
from dialectloss.config import Config
from dialectloss.core.applicability import NotApplicableError
from dialectloss.core.atomic import write_text_atomically
from dialectloss.core.paths import WavePaths
from dialectloss.data.study import Study
from dialectloss.estimands.main_fit import build_main_design
from dialectloss.inference.stan.data import build_stan_data, serialize_stan_data
from dialectloss.model.design import Design
from dialectloss.storage.tables import write_table


class ModelDataPaths(WavePaths):
    """The paths of a bundled wave, whose tables are the models' rows in models/."""

    def get_table_path(self, name: str) -> Path:
        return self.root / "models" / f"{name}.csv"

    def get_stan_data_path(self, name: str) -> Path:
        return self.root / "models" / f"{name}.json"

    @property
    def totals_index(self) -> Path:
        return self.root / "models" / "totals-index.json"

    @property
    def script(self) -> Path:
        return self.root / "refit.R"


def build_main_designs(study: Study, config: Config, names: Iterable[str]) -> dict[str, Design]:
    """Build each of the models `names` that `config` enables and that applies to `study`."""
    designs = {}
    for name in names:
        with suppress(NotApplicableError):
            designs[name] = build_main_design(study, config, name)
    return designs


def get_passed_models(estimates: pd.DataFrame) -> set[str]:
    """Return the models that passed their gate, according to the table `estimates`."""
    return set(estimates["model"][estimates["status"] == "pass"])


def write_model_data(designs: dict[str, Design], passed: set[str], config: Config, paths: ModelDataPaths) -> None:
    """Write the rows and Stan data of all `designs` under `paths`, and a script that refits those in `passed`."""
    for name, design in designs.items():
        write_table(design.frame, paths, name)
        write_text_atomically(paths.get_stan_data_path(name), serialize_stan_data(build_stan_data(design)))
    script = render_r_script({name: designs[name] for name in sorted(passed & designs.keys())}, config)
    write_text_atomically(paths.script, script)
