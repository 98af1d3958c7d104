"""Who uses the dialect: use, loss and the age curve in each group of respondents."""

from typing import Any

import pandas as pd

from dialectloss.report.blocks import Block, Figure, Gallery, Note, Section, Table
from dialectloss.report.catalog import MessageCatalog
from dialectloss.report.context import ReportContext
from dialectloss.report.figures.plots import ScatterPlot
from dialectloss.report.formatting import NumberFormatter, format_integer, format_percent, format_signed_integer

MAX_FINDINGS = 3
MAX_FIGURES, MAX_CURVES = 2, 3  # on the page, and in one figure


def build_section(context: ReportContext) -> Section | None:
    if (effects := _get_effects(context)).empty:
        return None
    messages = context.messages
    notes = [messages("groups.method"), messages("groups.blank") * bool(effects["loss"].isna().any())]
    blocks: list[Block] = [
        _describe_losses(messages, effects),
        _build_table(context, effects),
        Note(messages.join_sentences(notes)),
    ]
    figures = _build_curve_figures(context, effects)
    return Section("groups", describe_groups(context), [*blocks, *([Gallery(figures)] if figures else [])])


def describe_groups(context: ReportContext) -> str:
    """Name the largest clear difference in use of up to MAX_FINDINGS covariates. Return "" if there are no groups."""
    messages, effects = context.messages, _get_effects(context)
    if effects.empty:
        return ""
    if (compared := effects.dropna(subset="mean")).empty:
        return messages("groups.too_few")
    clear = _select_clear_differences(compared)
    sentences = [_describe_difference(context, row) for row in clear[:MAX_FINDINGS].to_dict("records")]
    if len(others := compared["covariate"][~compared["covariate"].isin(clear["covariate"])].unique()):
        sentences.append(messages("groups.same_use", traits=messages.format_list(others, conjunction="or")))
    return messages.join_sentences(sentences)


def describe_largest_difference(context: ReportContext) -> str:
    """State the largest clear difference in use between two groups, or return "" if there is none."""
    if (effects := _get_effects(context)).empty or (clear := _select_clear_differences(effects)).empty:
        return ""
    return _describe_difference(context, clear.to_dict("records")[0])


def _select_clear_differences(effects: pd.DataFrame) -> pd.DataFrame:
    """Select each covariate's largest difference whose interval excludes 0, largest first."""
    return _sort_by_size(effects[effects["lower"] * effects["upper"] > 0], "mean").drop_duplicates("covariate")


def _describe_difference(context: ReportContext, row: dict[Any, Any]) -> str:
    lower, upper = map(format_integer, sorted([abs(row["lower"]), abs(row["upper"])]))
    values = {"size": format_integer(abs(row["mean"])), "lower": lower, "upper": upper}
    return context.messages(f"groups.{'higher' if row['mean'] > 0 else 'lower'}", **_get_names(row), **values)


def _get_effects(context: ReportContext) -> pd.DataFrame:
    effects = context.get_table("group_effects")
    return effects if effects.empty else effects.fillna({"level": "", "reference": ""}).astype({"differs": bool})


def _sort_by_size(table: pd.DataFrame, column: str) -> pd.DataFrame:
    return table.sort_values(column, key=abs, ascending=False, kind="stable")


def _get_names(row: dict[Any, Any]) -> dict[str, str]:
    return {"trait": row["covariate"], "level": row["level"], "reference": row["reference"]}


def _describe_losses(messages: MessageCatalog, effects: pd.DataFrame) -> str:
    """The sentences give rates of use, so that they hold whether either group lost or gained."""
    compared, by_level = effects.dropna(subset="loss_difference"), effects.set_index(["covariate", "level"])
    clear = _sort_by_size(compared[compared["differs"]], "loss_difference").drop_duplicates("covariate")
    sentences = []
    for row in clear[:MAX_FINDINGS].to_dict("records"):
        reference = by_level.loc[row["covariate"], row["reference"]]
        rates = {generation: format_percent(row[generation]) for generation in ("old", "young")}
        rates |= {f"reference_{generation}": format_percent(reference[generation]) for generation in ("old", "young")}
        sentences.append(messages("groups.other_change", **_get_names(row), **rates))
    if len(others := compared["covariate"][~compared["covariate"].isin(clear["covariate"])].unique()):
        sentences.append(messages("groups.same_change", traits=messages.format_list(others, conjunction="or")))
    return messages.join_sentences(sentences)


def _build_table(context: ReportContext, effects: pd.DataFrame) -> Table:
    messages = context.messages

    def format_intervals(columns: list[str], factor: float, formatter: NumberFormatter) -> list[str]:
        return [
            ""
            if pd.isna(mean)
            else messages(
                "groups.interval", mean=formatter(mean), lower=formatter(min(ends)), upper=formatter(max(ends))
            )
            for mean, *ends in (factor * effects[columns]).itertuples(index=False)
        ]

    loss, difference = ([name, f"{name}_lower", f"{name}_upper"] for name in ("loss", "loss_difference"))
    table = effects.rename(columns={"old": "rate_old", "young": "rate_young"}).assign(
        group=[messages("groups.name", trait=row.covariate, level=row.level) for row in effects.itertuples()],
        group_use=format_intervals(["mean", "lower", "upper"], 1, format_signed_integer),
        group_loss=format_intervals(loss, context.loss_sign / 100, format_percent),
        group_loss_difference=format_intervals(difference, context.loss_sign, format_signed_integer),
    )
    table.loc[table["level"] == table["reference"], "group_use"] = messages("groups.reference")
    columns = ["group", "people", "rate_old", "rate_young", "group_use", "group_loss", "group_loss_difference"]
    return Table("group_effects", table[columns].round(2))


def _build_curve_figures(context: ReportContext, effects: pd.DataFrame) -> list[Figure]:
    """Plot the largest groups of each covariate, starting with the covariate whose groups differ most in use."""
    messages, curves = context.messages, context.get_table("group_curves")
    figures: list[Figure] = []
    if curves.empty:
        return []
    curves = curves.assign(x=curves["birth_year"].abs())
    axis_labels = messages("axis.age" if curves["age"].notna().any() else "axis.birth_year"), messages("axis.use")
    for covariate in _sort_by_size(effects, "mean")["covariate"].unique():
        rows = curves[curves["covariate"] == covariate]
        sizes = rows.groupby("level", sort=False)["people"].first()
        by_label = {
            messages("groups.name", trait=covariate, level=level): rows[rows["level"] == level]
            for level in sizes.index[sizes.rank(method="first", ascending=False) <= MAX_CURVES]
        }
        if len(by_label) < 2:
            continue
        ends = (f"{label} {format_percent(curve['mean'].iloc[-1])}" for label, curve in by_label.items())
        alt_text = messages("group_curves.shows", rates=messages.format_list(ends))
        caption = [messages("group_curves.figure", trait=covariate)]
        caption.append(messages("group_curves.largest", count=MAX_CURVES) * (len(sizes) > MAX_CURVES))
        plot = ScatterPlot(pd.DataFrame(columns=["x", "y"], dtype=float), axis_labels, by_label)
        name, on_page = f"group_curves_{len(figures) + 1}", len(figures) < MAX_FIGURES
        figures.append(Figure(name, plot, alt_text, messages.join_sentences(caption), on_page))
    return figures
