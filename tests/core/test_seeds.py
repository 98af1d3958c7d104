"""The expected values were computed by release 1534f0d. A change in any of them changes published draws."""

import math

import pytest

from dialectloss.core.seeds import create_rng, derive_cmdstan_seed

DEFAULTS = {"chains": 4, "warmup": 2000, "draws": 2000, "adapt_delta": 0.97, "max_treedepth": 12, "step_size": None}


@pytest.mark.parametrize(
    ("seed", "name", "expected"),
    [
        (1, "count", [497435839, 426348054]),
        (0, "leave_one_out base 関ケ原", [887488628, 1720398222]),
        (2**40, "power count 0 17", [1192195273, 1998261278]),
    ],
)
def test_create_rng_matches_release(seed, name, expected):
    assert create_rng(seed, name).integers(2**31, size=2).tolist() == expected


@pytest.mark.parametrize(
    ("seed", "name", "settings", "expected"),
    [
        (1, "base", {}, 1014886251),
        (1, "count", {"adapt_delta": 1 - (1 - 0.97) / 5, "draws": 4000}, 234098392),
        (7, "leave_one_out base 関ケ原", {"warmup": 300, "draws": 650, "step_size": 1.05 * math.pi / 7}, 1086995060),
        (
            1,
            "base",
            {"chains": 2, "warmup": 100, "draws": 50, "adapt_delta": 0.8, "max_treedepth": 7, "step_size": 0.25},
            186432529,
        ),
    ],
)
def test_derive_cmdstan_seed_matches_release(seed, name, settings, expected):
    assert derive_cmdstan_seed(seed, name, **DEFAULTS | settings) == expected
