"""The power check against plain NUTS fits.

python -m validation.power [--by-nuts 300]

The check should report a power of at most about 5% with no effect, and agree with NUTS at every effect.
"""

import os

import numpy as np
import pandas as pd
import typer

from dialectloss.checks.runner import run_check
from dialectloss.config import Config
from dialectloss.data.simulator import EXAMPLE_SEED, PLAIN_SCENARIO, build_settings, simulate_study
from dialectloss.estimands.main_fit import fit_model


def compare_power_with_nuts(survey_count: int) -> pd.DataFrame:
    """Compare the check's power for the example's count model with that from `survey_count` NUTS fits per effect."""
    settings, cores = build_settings(PLAIN_SCENARIO), os.cpu_count() or 1
    default_config, study = Config.model_validate(settings), simulate_study(PLAIN_SCENARIO, EXAMPLE_SEED)
    fits = {"count": fit_model(study, default_config, "count", cores)}
    # With another seed the two estimates share no survey, so their errors are independent.
    nuts_config = Config.model_validate(
        settings
        | {
            "robustness": {"power": {"replicates": survey_count}},
            "refit_method": "nuts",
            "seed": default_config.seed + 1,
        }
    )

    def estimate_power(config: Config) -> pd.DataFrame:
        table = run_check(study, config, "power", fits, {}, cores).tables["power"]
        return table.set_index("effect")[["power", "mcse", "failed"]]

    default, nuts = estimate_power(default_config), estimate_power(nuts_config)
    z_score = (default["power"] - nuts["power"]) / np.hypot(default["mcse"], nuts["mcse"])
    return default.join(nuts.add_prefix("nuts_")).assign(z_score=z_score)


def main(by_nuts: int = 300) -> None:
    """Print the comparison, with `by_nuts` NUTS fits per effect."""
    print(compare_power_with_nuts(by_nuts).round(3).to_string())


if __name__ == "__main__":
    typer.run(main)
