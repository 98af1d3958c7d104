"""Derivation of all random numbers from the configured seed and a stream name.

A stream depends on nothing else, so results do not depend on cores, batching or execution order. The formats here and
the stream names are stable across releases: changing one changes the draws that a published seed gives.
"""

import hashlib

import numpy as np


def create_rng(seed: int, name: str) -> np.random.Generator:
    """Create the random number generator of the stream `name` under the configured `seed`."""
    return np.random.default_rng([seed, *hashlib.sha256(name.encode()).digest()[:16]])


def derive_cmdstan_seed(
    seed: int,
    name: str,
    *,
    chains: int,
    warmup: int,
    draws: int,
    adapt_delta: float,
    max_treedepth: int,
    step_size: float | None,
) -> int:
    """Derive the seed of one CmdStan run, so that each attempt at a fit has an independent stream.

    Parameters
    ----------
    seed, name
        The configured seed and the name of the sampling job.
    chains, warmup, draws, adapt_delta, max_treedepth
        The sampler settings of this attempt.
    step_size
        The step size of the adaptation state that the attempt starts from, or None if there is none.
    """
    settings = (
        f"chains={chains}, warmup={warmup}, draws={draws}, adapt_delta={adapt_delta}, max_treedepth={max_treedepth}"
    )
    return int(create_rng(seed, f"{name} Sampler({settings}) {step_size}").integers(1, 2**31))
