"""The models of the plain simulated survey, and how brms_example.csv is made from their exported script:

python tests/audit/brms_reference.py "micromamba run -n brms" count curved age words

Run it again for a model whose rows or formula have changed.
"""

import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

from dialectloss.api.studies import make_config, prepare_validated_study
from dialectloss.audit.model_data import ModelDataPaths, build_main_designs, write_model_data
from dialectloss.config.analysis import Sampler
from dialectloss.core.paths import WavePaths
from dialectloss.data.simulator import EXAMPLE_SEED, PLAIN_SCENARIO, build_settings, write_wave
from dialectloss.estimands.main_fit import fit_model
from dialectloss.results.model_tables import build_model_table
from dialectloss.storage.tables import write_table

REFERENCE = Path(__file__).with_name("brms_example.csv")
CURVED = "ns(exposure, 3) + exposure:elevation_m + log(area_km2) + offset(built_share) + (1 | district)"


def load_example():
    settings = build_settings(PLAIN_SCENARIO)
    config = make_config(settings | {"models": {"curved": {"response": "loss", "formula": CURVED}}}).resolve_wave(
        "example"
    )
    with tempfile.TemporaryDirectory() as directory:
        write_wave(PLAIN_SCENARIO, EXAMPLE_SEED, Path(directory))
        return prepare_validated_study(config, Path(directory)), config


def refit_in_brms(prefix, model):
    study, config = load_example()
    with tempfile.TemporaryDirectory() as scratch:
        results = WavePaths(Path(scratch))
        write_table(build_model_table({model: fit_model(study, config, model)}, "estimates"), results, "estimates")
        write_table(study.edges, results, "neighbours")
        shorter = config.model_copy(update={"sampler": Sampler(chains=2, warmup=500, draws=2000, adapt_delta=0.95)})
        write_model_data(build_main_designs(study, config, [model]), {model}, shorter, ModelDataPaths(results.root))
        save = '.Last <- function() write.csv(comparison, "brms.csv"); source("refit.R")'
        subprocess.run([*shlex.split(prefix), "Rscript", "-e", save], cwd=scratch, check=False)
        table = pd.read_csv(results.root / "brms.csv")
    return table[["model", "term", "brms_mean", "brms_sd", "brms_mcse", "brms_rhat"]]


if __name__ == "__main__":
    for name in sys.argv[2:]:
        rows = refit_in_brms(sys.argv[1], name)
        others = [pd.read_csv(REFERENCE).query("model != @name")] if REFERENCE.exists() else []
        pd.concat([*others, rows]).to_csv(REFERENCE, index=False, float_format="%.5g")
