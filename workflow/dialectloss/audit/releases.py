"""What `verify` knows about each release, as data.

A submission names the release that wrote it. That claim selects the digests and default formulas that it is compared
with. It exempts only the wording of its documents, and the quantities that a later release has redefined.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from importlib import metadata

from dialectloss.config.models import ModelSpec
from dialectloss.config.priors import Priors
from dialectloss.core.paths import FORMAT_VERSION
from dialectloss.data.study import Study
from dialectloss.model.compatibility import has_other_rows_in_format_2, is_read_differently_in_format_2


@dataclass(frozen=True)
class DefaultFormula:
    """A built-in model's formula, and those of its terms that are dropped if the survey lacks their input."""

    response: str
    formula: str
    optional_terms: str


@dataclass(frozen=True)
class Redefinition:
    """A quantity that a release computes differently from its predecessor.

    For a submission of an earlier release it is listed as unchecked, and is not compared with a recomputed value. Its
    copies in checks.csv, summary.json and the documents must still agree with one another.

    Attributes
    ----------
    description
        Names the quantity to the reviewer, as a capitalized noun phrase.
    tables, columns, models
        The cells that are not compared with a refit's. An empty tuple places no restriction, but `tables` or `columns`
        must be given. `models` selects rows by their `model` column.
    summary_keys
        Top-level keys of summary.json that are not derived again from the tables.
    is_verdict
        Whether the rules of the readings and the verdict changed.
    is_wave_comparison
        Whether results/comparison/ changed.
    affects_model
        Selects the models whose design matrix changed. They are neither rebuilt nor refitted.
    """

    description: str
    tables: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    models: tuple[str, ...] = ()
    summary_keys: tuple[str, ...] = ()
    is_verdict: bool = False
    is_wave_comparison: bool = False
    affects_model: Callable[[Study, ModelSpec, Priors], bool] | None = None


@dataclass(frozen=True)
class Release:
    """One released version of dialectloss.

    Attributes
    ----------
    version, format_version
        The package version, and the format of the results and bundles that it writes.
    stan_digest, r_template_digest
        From `integrity.hash_stan_programs` and `r_script.hash_template`.
    formulas
        By built-in model. The first model of each response supplies the formula of a user's model that gives none.
    stan_variables
        A pattern for the Stan data variables whose values later releases compute too, under whatever name.
    redefinitions
        What this release changed from its predecessor.
    has_metadata
        Whether it writes facts.json, and suppresses small cells in a bundle without responses.
    screens_cases
        Whether a check with many cases has estimates only for the most influential.
    """

    version: str
    format_version: int
    stan_digest: str
    r_template_digest: str
    formulas: Mapping[str, DefaultFormula] = field(repr=False)
    stan_variables: str
    redefinitions: tuple[Redefinition, ...] = ()
    has_metadata: bool = True
    screens_cases: bool = False

    @property
    def is_installed(self) -> bool:
        return self.version == get_installed_version()

    @property
    def is_earlier_format(self) -> bool:
        return self.format_version < FORMAT_VERSION

    @property
    def later_redefinitions(self) -> list[Redefinition]:
        """Those of all later releases."""
        later = [] if self.is_installed else RELEASES[RELEASES.index(self) + 1 :]
        return [redefinition for release in later for redefinition in release.redefinitions]


def get_installed_version() -> str:
    """Return the version of the running dialectloss."""
    return metadata.version("dialectloss")


def _has_renamed_covariate(study: Study, model: ModelSpec, _: Priors) -> bool:
    """Whether `model` has a covariate whose name 0.3.0 reserved for a derived column, such as log_size."""
    column_sets = {"covariates": study.covariates, "respondent_covariates": study.respondent_terms}
    columns = (
        column for name, frame in column_sets.items() if name in model.columns and frame is not None for column in frame
    )
    return any(re.match(f"({_NAMES_RESERVED_BY_0_3})_covariate", str(column)) for column in columns)


def _define_formula(response: str, required: str, optional: str, suffix: str = "") -> DefaultFormula:
    return DefaultFormula(response, " + ".join(filter(None, (required, optional, suffix))), optional)


_NAMES_RESERVED_BY_0_3 = "log_size|weight|cohort|birth_year|respondent|speaker|word|word_spread|exposure_half"
_ADJUSTMENTS = "sizes + (1 | district)"
_FORMULAS_0_1 = {
    "base": _define_formula("loss", "exposure", _ADJUSTMENTS),
    "covariate": _define_formula("loss", "exposure", _ADJUSTMENTS, "covariates"),
    "spatial": _define_formula("loss", "exposure", _ADJUSTMENTS, "icar(unit)"),
    "count": _define_formula(
        "answers", "young * exposure", "respondent_covariates + (1 | district) + (1 + young | unit) + (1 | household)"
    ),
    "lineage": _define_formula("lineage_loss", "exposure + (1 + exposure | lineage)", f"{_ADJUSTMENTS} + (1 | unit)"),
    "diversity": _define_formula("diversity", "exposure", _ADJUSTMENTS),
    "diversity_spatial": _define_formula("diversity", "exposure", _ADJUSTMENTS, "icar(unit)"),
}
_FORMULAS_0_2 = _FORMULAS_0_1 | {
    "count": _define_formula(
        "answers",
        "young * exposure",
        "respondent_covariates + birth_in_generation + blank_share + offset(word_mix) + offset(word_spread)"
        " + (1 + young | district) + (1 + young | unit) + (1 | household) + young:icar(unit)",
    ),
    "age": _define_formula(
        "age",
        "birth_year",
        "ns(birth_year, 6) + exposure + birth_year:exposure + offset(word_mix) + (1 + birth_year | unit)",
    ),
    "words": _define_formula(
        "words",
        "cohort",
        "exposure_half + cohort:exposure_half + word_columns + cohort:word_columns"
        " + (1 + cohort + exposure_half + cohort:exposure_half | word) + (1 | speaker) + (1 | word:speaker)",
    ),
}
_FORMULAS_0_3 = _FORMULAS_0_2 | {
    "count": _define_formula(
        "answers",
        "young",
        "exposure + young:exposure + respondent_covariates + birth_in_generation + young:birth_in_generation"
        " + blank_share + offset(word_mix) + offset(word_spread) + (1 + young | district) + (1 + young | unit)"
        " + (1 | household) + (0 + sampling_error | unit_generation) + young:icar(unit)",
    ),
    "age": _define_formula(
        "age",
        "birth_year",
        "ps(birth_year, 12) + exposure + birth_year:exposure + respondent_covariates + offset(word_mix)"
        " + (1 + birth_year | unit)",
    ),
    "words": _define_formula(
        "words", "cohort", f"{_FORMULAS_0_2['words'].optional_terms} + (1 | speaker_unit) + (1 | word:speaker_unit)"
    ),
}

# Oldest first. A published entry never changes. The last one describes this code, and a test keeps it current.
RELEASES = (
    Release(
        "0.1.0",
        format_version=1,
        stan_digest="11bec57086458898cfb7ae3511f2b1735f81e3610cdb053362dfad2124165b6c",
        r_template_digest="d4b2586abeee64acc27cba8940829e406d727138f1a7140c5b4eecc6771d382e",
        formulas=_FORMULAS_0_1,
        stan_variables=r"y|used|asked|X|edge_[ab]|prior_\w+",
        has_metadata=False,
        screens_cases=True,
    ),
    Release(
        "0.2.0",
        format_version=2,
        stan_digest="e16760fdc1a348f3c15eac683a819b39347ae807ccb38600927b2682eb1bd294",
        r_template_digest="c6d9958378042ee989a8998693d8015c3698694c54f6c86f24fb9fa4863af59f",
        formulas=_FORMULAS_0_2,
        stan_variables=r"y|used|asked|X|Z|known|level|term|islands|edge_[ab]|prior_\w+",
        redefinitions=(
            Redefinition("The verdict and the readings", is_verdict=True),
            Redefinition("The fitted line", tables=("fitted_line",)),
            Redefinition("Which model's power the summary has", tables=("power",), summary_keys=("power",)),
            Redefinition("The comparison of waves", is_wave_comparison=True),
        ),
    ),
    Release(
        "0.3.0",
        format_version=3,
        stan_digest="8b91fa11d88f4c06593b7189da32258eeacecf9bfc3b2fd5f7809e59c0b0d1fe",
        r_template_digest="c6d9958378042ee989a8998693d8015c3698694c54f6c86f24fb9fa4863af59f",
        formulas=_FORMULAS_0_3,
        stan_variables=r"y|used|asked|X|Z|offsets|level_(index|term)|islands|edge_[ab]|prior_\w+",
        redefinitions=(
            Redefinition("The verdict and the readings", is_verdict=True),
            Redefinition("The power", tables=("power",)),
            Redefinition("The comparison of waves", is_wave_comparison=True),
            Redefinition(
                "The effect in points",
                columns=("points", "points_sd", "points_lower", "points_upper", "points_bound", "swing"),
            ),
            Redefinition(
                "The fitted line, and effects in points", tables=("fitted_line", "curve_line", "plain_effects")
            ),
            Redefinition(
                "The overall loss and the units' losses",
                tables=("overall_loss", "unit_losses"),
                summary_keys=("overall_loss",),
            ),
            Redefinition(
                "The error that words share",
                tables=("estimates", "word_change", "word_slopes", "word_predictors"),
                models=("words",),
            ),
            Redefinition("The construction of its rows", affects_model=has_other_rows_in_format_2),
            Redefinition("The reading of its formula", affects_model=is_read_differently_in_format_2),
            Redefinition("The name of one of its covariates", affects_model=_has_renamed_covariate),
        ),
    ),
)


def find_release(version: str) -> Release | None:
    """Return the release with this `version`, or None if it is unknown, as one later than the installed is."""
    known = {release.version: release for release in RELEASES}
    if version == get_installed_version():
        return known.get(version, replace(RELEASES[-1], version=version))
    return known.get(version)


def find_latest_release(format_version: int) -> Release | None:
    """Return the last release that wrote `format_version`, for results that do not name their release."""
    if format_version == FORMAT_VERSION:
        return find_release(get_installed_version())
    return {release.format_version: release for release in RELEASES}.get(format_version)
