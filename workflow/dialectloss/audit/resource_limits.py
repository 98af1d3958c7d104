"""The settings of a refit: a submission's config, limited so that it can neither stall `verify` nor make it fail."""

from typing import Any

from dialectloss.config import Config
from dialectloss.config.analysis import Gates
from dialectloss.config.robustness import MAX_VERIFIED_CASES

SAMPLER_LIMITS = {"chains": 8, "warmup": 10_000, "draws": 10_000, "adapt_delta": 0.9999, "max_treedepth": 15}
UPPER_BOUND_GATES = ("max_rhat", "max_divergence_share", "max_treedepth_share")
LOWER_BOUND_GATES = ("min_ess", "min_bfmi", "min_refit_ess")


def list_loosened_gates(gates: Gates) -> list[str]:
    """Return the name and value of each of `gates` that is looser than its default."""
    default = Gates()
    loosened = [key for key in UPPER_BOUND_GATES if getattr(gates, key) > getattr(default, key)]
    loosened += [key for key in LOWER_BOUND_GATES if getattr(gates, key) < getattr(default, key)]
    return [f"{key} {getattr(gates, key):g}" for key in loosened]


def build_refit_config(config: Config, seed: int) -> Config:
    """Return `config` with `seed`, with its sampler and checks limited, and with no gate stricter than the default."""
    settings: dict[str, Any] = config.model_dump(mode="json", by_alias=True) | {"seed": seed}
    settings["sampler"] |= {key: min(settings["sampler"][key], limit) for key, limit in SAMPLER_LIMITS.items()}
    # A gate that no refit could pass would leave every estimate unchecked.
    gates, default = settings["gates"], Gates().model_dump()
    gates |= {key: max(gates[key], default[key]) for key in UPPER_BOUND_GATES}
    gates |= {key: min(gates[key], default[key]) for key in LOWER_BOUND_GATES} | {"retries": default["retries"]}
    for name, check_settings in config.robustness:
        if name == "subsets":
            settings["robustness"][name] = dict(list(settings["robustness"][name].items())[:MAX_VERIFIED_CASES])
        else:
            settings["robustness"][name] = check_settings.apply_resource_limits()
    limited = Config.model_validate(settings)
    # A copy keeps the type of `config`, and with it the default formulas of the submission's release.
    return config.model_copy(update={key: getattr(limited, key) for key in ("seed", "sampler", "gates", "robustness")})
