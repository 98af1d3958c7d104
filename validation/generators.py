"""Data generators for simulation-based calibration: parameters from the prior, then a survey given them, in NumPy.

Only the design's columns come from the package. No code is shared with the Stan programs or with the package's
simulators, so an error in either is detected.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.special import expit

from dialectloss.config.models import AGE, COUNT, WORDS, ModelSpec
from dialectloss.config.priors import Gamma, Normal, Priors
from dialectloss.config.stacked_models import LINK_CHANGE, SAME_AGE
from dialectloss.model.build import build_design_from_rows
from dialectloss.model.design import Design
from dialectloss.model.families.base import Family
from dialectloss.model.families.beta import CUTPOINT_BOUNDARIES, Beta
from dialectloss.model.families.beta_binomial import BetaBinomial
from dialectloss.model.families.binomial import Binomial

# Tighter than the defaults, under which half of all simulated losses round to 0 or 1.
PRIORS = Priors(
    coefficients=Normal(sd=0.3),
    intercept=Normal(sd=0.5),
    sd=Normal(sd=0.3),
    phi=Gamma(shape=10, rate=0.4),
    count_phi=Gamma(shape=10, rate=0.4),
    cut_none=Normal(mean=-2, sd=0.7),
    cut_all=Normal(mean=2, sd=0.7),
)
UNITS = [f"u{index:02}" for index in range(16)]
# A ring of nine with two chords, a path of six, and u15 as an island.
EDGES = [*pairwise(range(9)), (0, 8), (1, 5), (2, 7), *pairwise(range(9, 15))]
BASE_FORMULA = "exposure + size + (1 | district)"


@dataclass(frozen=True)
class Replicate:
    design: Design
    true_values: dict[str, float]  # keyed by parameter name, or by `effect_<block> <level>`


def _generate_units(rng: np.random.Generator) -> pd.DataFrame:
    """The predictors have nonzero means, which tests that the intercept's prior applies at those means."""
    exposure, size = rng.normal(0.5, 1, (2, len(UNITS)))
    return pd.DataFrame({"unit": UNITS, "district": list("abcd") * 4, "exposure": exposure, "size": size})


def _sample_icar(rng: np.random.Generator) -> np.ndarray:
    """White noise on the edges, mapped to the units by the pseudo-inverse, is ICAR-distributed and sums to zero."""
    incidence = np.array([np.eye(len(UNITS))[a] - np.eye(len(UNITS))[b] for a, b in EDGES])
    z = np.linalg.pinv(incidence) @ rng.standard_normal(len(EDGES))
    z[15] = rng.standard_normal()
    return z


def _sample_linear_predictor(
    formula: str, family: Family, rows: pd.DataFrame, rng: np.random.Generator
) -> tuple[Design, dict[str, float], np.ndarray]:
    """Return the design of `formula` on `rows`, true values drawn from PRIORS, and their linear predictor."""
    model = ModelSpec("calibration", "answers" if "young" in rows else "loss", formula)
    edges = pd.DataFrame([(UNITS[a], UNITS[b]) for a, b in EDGES], columns=["unit_a", "unit_b"])
    rows = rows.assign(**{family.columns[0]: 0.5})
    design = build_design_from_rows(model, family, rows, PRIORS, edges if "icar" in formula else None)
    frame = design.frame
    true_values = {name: rng.normal(0, 0.3) for name in design.predictors}
    eta = sum(true_values[name] * frame[name].to_numpy() for name in design.predictors)
    true_values["intercept"] = rng.normal(0, 0.5) - np.mean(eta)
    eta = (
        eta + true_values["intercept"] + sum(frame[name].to_numpy() for name in re.findall(r"offset\((\w+)\)", formula))
    )
    for group in design.groups:
        sd = true_values[f"sd_{group.name}"] = abs(rng.normal(0, 0.3))
        levels = UNITS if group.spatial else sorted(set(frame[group.factor]))
        effects = pd.Series(sd * (_sample_icar(rng) if group.spatial else rng.standard_normal(len(levels))), levels)
        eta = eta + frame[group.factor].map(effects).to_numpy() * (frame[group.slope].to_numpy() if group.slope else 1)
        monitored = effects.iloc[[0, 9, 15] if group.spatial else [0]]
        true_values |= {f"effect_{group.name} {level}": effect for level, effect in monitored.items()}
    true_values["phi"] = rng.gamma(10, 1 / 0.4)
    return design, true_values, np.asarray(eta)


def _sample_beta(eta: np.ndarray, phi: float, rng: np.random.Generator) -> np.ndarray:
    return rng.beta(expit(eta) * phi, expit(-eta) * phi)


def _generate_losses(formula: str, rows: pd.DataFrame, rng: np.random.Generator) -> Replicate:
    design, true_values, eta = _sample_linear_predictor(formula, Beta(), rows, rng)
    return Replicate(design.replace_response(_sample_beta(eta, true_values["phi"], rng)), true_values)


def _generate_answers(formula: str, rng: np.random.Generator) -> Replicate:
    """Generate one to six respondents per unit and generation, with two or three covariate patterns."""
    cells = _generate_units(rng).merge(pd.DataFrame({"young": [0, 1]}), how="cross")
    rows = cells.loc[cells.index.repeat(rng.integers(1, 7, len(cells)))].reset_index(drop=True)
    has_blanks = rng.random(len(rows)) < 0.2
    rows = rows.assign(
        asked=rng.integers(20, 60, len(rows)),
        birth_in_generation=rng.choice([-0.6, 0.6], len(rows)) * (1 - 0.5 * rows["young"]),
        blank_share=0.5 * has_blanks,
        word_mix=-0.4 * has_blanks * rows["young"],
        word_spread=0.1 * rows["size"] * rows["young"],
    )
    design, true_values, eta = _sample_linear_predictor(formula, BetaBinomial(), rows, rng)
    return Replicate(
        design.replace_response(rng.binomial(rows["asked"], _sample_beta(eta, true_values["phi"], rng))), true_values
    )


def _format_terms(model: ModelSpec, missing_columns: set[str]) -> str:
    """Return the formula of `model` without the terms that involve `missing_columns`."""
    return " + ".join(str(term) for term in model.terms if not missing_columns & set(term.columns))


def generate_base(rng: np.random.Generator) -> Replicate:
    return _generate_losses(BASE_FORMULA, _generate_units(rng), rng)


def generate_spatial(rng: np.random.Generator) -> Replicate:
    return _generate_losses(f"{BASE_FORMULA} + icar(unit)", _generate_units(rng), rng)


def generate_ordered(rng: np.random.Generator) -> Replicate:
    """Both cutpoints are always fitted, because selecting them from the data would bias the ranks."""
    design, true_values, eta = _sample_linear_predictor(BASE_FORMULA, Beta(), _generate_units(rng), rng)
    lower_cut = upper_cut = 0.0
    while lower_cut >= upper_cut:
        lower_cut, upper_cut = rng.normal([-2, 2], 0.7)
    uniform = rng.random(len(eta))
    y = np.select(
        [uniform > expit(eta - lower_cut), uniform < expit(eta - upper_cut)],
        [0, 1],
        _sample_beta(eta, true_values["phi"], rng),
    )
    design = replace(design.replace_response(y), family=Beta(tuple(CUTPOINT_BOUNDARIES)))
    return Replicate(design, true_values | {"cut_none": lower_cut, "cut_all": upper_cut})


def generate_lineage(rng: np.random.Generator) -> Replicate:
    rows = _generate_units(rng).merge(pd.DataFrame({"lineage": ["east", "local", "west"]}), how="cross")
    return _generate_losses(f"{BASE_FORMULA} + (1 + exposure | lineage) + (1 | unit)", rows, rng)


def generate_count(rng: np.random.Generator) -> Replicate:
    """Use the built-in formula without the terms that need further config keys, or totals."""
    missing_columns = {"respondent_covariates", "household", "unit_generation"}
    return _generate_answers(_format_terms(COUNT, missing_columns), rng)


def generate_totals(rng: np.random.Generator) -> Replicate:
    """Generate a total over 2 to 30 people, each asked 20 words, for each unit and generation."""
    rows = _generate_units(rng).merge(pd.DataFrame({"young": [0, 1]}), how="cross")
    people = rng.integers(2, 31, len(rows))
    rows = rows.assign(
        asked=20 * people,
        sampling_error=people**-0.5,
        unit_generation=rows["unit"] + rows["young"].astype(str),
        word_spread=0.1 * rows["size"] * rows["young"],
    )
    missing_columns = {"respondent_covariates", "household", "birth_in_generation", "blank_share", "word_mix"}
    design, true_values, eta = _sample_linear_predictor(_format_terms(COUNT, missing_columns), Binomial(), rows, rng)
    del true_values["phi"]
    return Replicate(design.replace_response(rng.binomial(rows["asked"], expit(eta))), true_values)


def generate_own_formula(rng: np.random.Generator) -> Replicate:
    """Use a user-defined formula with an interaction and a spline."""
    return _generate_answers("young * (ns(exposure, 3) + exposure * size) + (1 | district) + (1 + young | unit)", rng)


def generate_age(rng: np.random.Generator) -> Replicate:
    """Generate eight units, with one or two respondents in each of 13 birth years."""
    cells = _generate_units(rng)[:8].merge(pd.DataFrame({"birth_year": np.linspace(-1.5, 1.5, 13)}), how="cross")
    cells["word_mix"] = rng.normal(0, 0.2, len(cells))
    rows = cells.loc[cells.index.repeat(rng.integers(1, 3, len(cells)))].reset_index(drop=True)
    rows["asked"] = rng.integers(10, 30, len(rows))
    formula = _format_terms(AGE, {"respondent_covariates"})
    design, true_values, eta = _sample_linear_predictor(formula, BetaBinomial(), rows, rng)
    return Replicate(
        design.replace_response(rng.binomial(rows["asked"], _sample_beta(eta, true_values["phi"], rng))), true_values
    )


def _generate_word_counts(rows: pd.DataFrame, missing_columns: set[str], rng: np.random.Generator) -> Replicate:
    """Use the built-in formula without the terms that involve `missing_columns`."""
    words = pd.DataFrame({"word": list("abcdefgh"), "word_columns": rng.normal(0.5, 1, 8)})
    rows = rows.merge(words, how="cross").assign(unit="all")
    rows["asked"] = rng.integers(3, 60, len(rows))
    design, true_values, eta = _sample_linear_predictor(_format_terms(WORDS, missing_columns), Binomial(), rows, rng)
    del true_values["phi"]
    return Replicate(design.replace_response(rng.binomial(rows["asked"], expit(eta))), true_values)


def generate_words(rng: np.random.Generator) -> Replicate:
    return _generate_word_counts(
        pd.DataFrame({"cohort": [-1.0, 1] * 2, "exposure_half": [-0.7, -0.7, 0.9, 0.9]}),
        {"speaker", "speaker_unit"},
        rng,
    )


def generate_tokens(rng: np.random.Generator) -> Replicate:
    speakers = pd.DataFrame(
        {"speaker": list("stuvwx"), "speaker_unit": list("AABABB"), "cohort": np.linspace(-1.5, 1.2, 6)}
    )
    return _generate_word_counts(speakers, {"exposure_half"}, rng)


def _generate_stacked_answers(model: ModelSpec, rng: np.random.Generator) -> Replicate:
    """Generate two waves in eight units, with one to three respondents in each of three bands of age."""
    bands = pd.DataFrame([(time, band) for time in (-0.5, 0.5) for band in (-1, 0, 1)], columns=["time", "band"])
    cells = _generate_units(rng)[:8].merge(bands, how="cross")
    cells = cells.assign(
        stratum=cells["time"].astype(str) + cells["band"].astype(str),
        position=cells["band"] + rng.normal(0, 0.1, len(cells)),
        word_mix=rng.normal(0, 0.2, len(cells)),
    )
    if model.focal_term:
        cells["young"] = cells["position"] / 2
    else:  # as in a real contrast, one band has a single stratum, so that `time` is not collinear with the strata
        cells.loc[cells["band"] == 0, "stratum"] = "shared"
    rows = cells.loc[cells.index.repeat(rng.integers(1, 4, len(cells)))].reset_index(drop=True)
    rows["asked"] = rng.integers(10, 40, len(rows))
    formula = _format_terms(model, set(model.columns).difference(rows.columns))
    design, true_values, eta = _sample_linear_predictor(formula, BetaBinomial(), rows, rng)
    return Replicate(
        design.replace_response(rng.binomial(rows["asked"], _sample_beta(eta, true_values["phi"], rng))), true_values
    )


GENERATORS: dict[str, Callable[[np.random.Generator], Replicate]] = {
    "base": generate_base,
    "spatial": generate_spatial,
    "ordered": generate_ordered,
    "lineage": generate_lineage,
    "count": generate_count,
    "totals": generate_totals,
    "own_formula": generate_own_formula,
    "age": generate_age,
    "words": generate_words,
    "tokens": generate_tokens,
    "real_time": partial(_generate_stacked_answers, SAME_AGE),
    "link_change": partial(_generate_stacked_answers, LINK_CHANGE),
}
