"""The tables `group_effects` and `group_curves`: use, loss and the age curve in each group of respondents.

Each comes from its main model with the change allowed to differ between groups, fitted by the Laplace approximation.
The main models stay additive, since a group that only one generation has would leave their overall loss unidentified.
docs/groups.md gives the method.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from dialectloss.core.applicability import NotApplicableError
from dialectloss.core.seeds import create_rng
from dialectloss.data.study import Study
from dialectloss.estimands.age_curve import MAX_AVERAGED_UNITS, list_curve_years, predict_age_curve
from dialectloss.estimands.generation_grid import GenerationGrid
from dialectloss.estimands.population import get_row_sizes
from dialectloss.inference.laplace.approximation import LaplaceApproximation
from dialectloss.inference.posterior import Posterior
from dialectloss.inference.result import Tables
from dialectloss.inference.summaries import summarize_columns, summarize_draws
from dialectloss.model.build import build_design
from dialectloss.model.design import Design
from dialectloss.model.responses.age import select_dated_speakers

DRAW_COUNT, CURVE_DRAW_COUNT = 2000, 1000
MIN_GENERATION_PEOPLE = 3  # of a group, for its rate in that generation to be estimated
MIN_CURVE_PEOPLE = 10
MAX_CURVES_PER_COVARIATE = 12  # the largest groups get them


@dataclass(frozen=True, eq=False)
class Group:
    """A `level` of a covariate, the values of the design's `inputs` that stand for it, and a mask of its `members`."""

    level: str
    inputs: dict[str, float]
    members: np.ndarray


def list_groups(study: Study, terms: pd.DataFrame) -> dict[str, list[Group]]:
    """Return the groups of each covariate of `study`, with members among the rows of the encoded `terms`.

    A factor has a group for each level. A number has two: its values if it has only two, and otherwise one standard
    deviation below and above its mean, whose members are the rows on that side of the mean.
    """
    groups: dict[str, list[Group]] = {}
    for name in study.respondent_covariates:
        values = terms[name].to_numpy()
        if name in study.standardization:
            (mean, sd), distinct = study.standardization[name], np.unique(values[~np.isnan(values)])
            scores = distinct if len(distinct) == 2 else np.clip([-1, 1], distinct[0], distinct[-1])
            decimals = max(0, 1 - int(np.floor(np.log10(sd)))) + 2 * (len(distinct) == 2)
            groups[name] = [
                Group(f"{round(mean + sd * score, decimals) + 0:.12g}", {name: score}, members)
                for score, members in zip(scores, (values <= 0, values > 0), strict=True)
            ]
            continue
        covariate = max((factor for factor in study.reference_levels if name.startswith(f"{factor}[")), key=len)
        groups.setdefault(covariate, []).append(Group(name[len(covariate) + 1 : -1], {name: 1.0}, values == 1))
    for covariate, reference in study.reference_levels.items():
        zeros = {name: 0.0 for group in groups[covariate] for name in group.inputs}
        first = Group(reference, {}, (terms[list(zeros)] == 0).all(axis=1).to_numpy())
        groups[covariate] = [replace(group, inputs=zeros | group.inputs) for group in (first, *groups[covariate])]
    return groups


def _fit_interactions(study: Study, design: Design, time_column: str, draw_count: int) -> Posterior | None:
    """Approximate the model of `design` with a slope on `time_column` for each group, or return None if it has none."""
    if not (study.respondent_covariates and design.model.is_response_default):
        return None
    try:
        design = build_design(study, design.model.add_terms(f"{time_column} * respondent_covariates"), design.priors)
    except NotApplicableError:
        return None
    laplace = LaplaceApproximation(design).posterior
    return laplace.sample(draw_count, create_rng(0, f"groups by {time_column}")) if laplace.converged else None


def build_group_effects(study: Study, design: Design) -> Tables:
    """Return `group_effects` for the `design` of a model of answers to `study`, or nothing if it has no covariates."""
    if (posterior := _fit_interactions(study, design, "young", DRAW_COUNT)) is None:
        return {}
    rows = [
        {"covariate": covariate, **row}
        for covariate, groups in list_groups(study, posterior.design.frame).items()
        for row in _compare_groups(posterior, groups)
    ]
    return {"group_effects": pd.DataFrame(rows)}


def _compare_groups(posterior: Posterior, groups: list[Group]) -> Iterator[dict[str, object]]:
    """Compare each of one covariate's `groups` with the first of those that have enough people in most generations."""
    frame = posterior.design.frame
    sizes = np.array([np.bincount(frame["young"], get_row_sizes(frame) * group.members, 2) for group in groups])
    is_estimable = sizes >= MIN_GENERATION_PEOPLE
    reference = is_estimable.sum(axis=1).argmax()
    reference_rates = _predict_generation_rates(posterior, groups[reference])
    for index, group in enumerate(groups):
        row: dict[str, object] = {"level": group.level, "reference": groups[reference].level, "differs": False}
        row["people"] = int(sizes[index].sum())
        if not is_estimable[index].any():
            yield row
            continue
        rates = reference_rates if index == reference else _predict_generation_rates(posterior, group)
        row["old"], row["young"] = np.where(is_estimable[index], rates.mean(axis=0), np.nan)
        is_shared = is_estimable[index] & is_estimable[reference] & (index != reference)
        if is_shared.any():
            row |= summarize_draws(100 * (rates - reference_rates)[:, is_shared].mean(axis=1))
        loss, reference_loss = (100 * (1 - values[:, 1] / values[:, 0]) for values in (rates, reference_rates))
        if is_estimable[index].all():
            row |= _summarize_as(loss, "loss")
        if is_shared.all():
            row |= (difference := _summarize_as(loss - reference_loss, "loss_difference"))
            row["differs"] = difference["loss_difference_lower"] * difference["loss_difference_upper"] > 0
        yield row


def _predict_generation_rates(posterior: Posterior, group: Group) -> np.ndarray:
    """Return the mean rates over units of the old and the young, if everyone were in `group`, with shape (draw, 2)."""
    grid = GenerationGrid(posterior.design, group.inputs)
    return grid.map_draws(
        posterior, lambda draws, predictions: grid.compute_rates(predictions).reshape(draws.draw_count, 2, -1).mean(2)
    )


def _summarize_as(draws: np.ndarray, name: str) -> dict[str, float]:
    summary = summarize_draws(draws)
    return {name: summary["mean"], f"{name}_lower": summary["lower"], f"{name}_upper": summary["upper"]}


def build_group_curves(study: Study, design: Design) -> Tables:
    """Return `group_curves` for the `design` of an age model of `study`, or nothing if it has no covariates."""
    posterior = _fit_interactions(study, design, "birth_year", CURVE_DRAW_COUNT)
    if posterior is None or study.respondent_terms is None:
        return {}
    speakers, units = select_dated_speakers(study)[0], posterior.design.frame["unit"].unique()
    units, people = units[:: -(-len(units) // MAX_AVERAGED_UNITS)], speakers.respondent_count.max(axis=1)
    curves = [pd.DataFrame()]
    for covariate, groups in list_groups(study, study.respondent_terms.iloc[speakers.rows.index]).items():
        sizes = pd.Series([people[group.members].sum() for group in groups])
        for index, size in sizes[sizes >= MIN_CURVE_PEOPLE].nlargest(MAX_CURVES_PER_COVARIATE).sort_index().items():
            group = groups[index]
            years = list_curve_years(speakers[group.members])
            curve = summarize_columns(pd.DataFrame(predict_age_curve(posterior, units, years, group.inputs)))
            ages = -years if speakers.rows["birth_year"].max() <= 0 else np.nan
            curves.append(curve.assign(covariate=covariate, level=group.level, people=size, birth_year=years, age=ages))
    return {"group_curves": pd.concat(curves, ignore_index=True)}
