"""The keys of summary.json that say how much was lost, when, and which words. They need no exposure."""

from typing import Any

import pandas as pd

from dialectloss.inference.result import Tables
from dialectloss.results.model_tables import to_records

# The overall loss is count's. Base gives it where count has none, as when each unit's loss is given.
OVERALL_LOSS_MODELS = ("count", "base")
OVERALL_LOSS_KEYS = ["model", "mean", "lower", "upper", "raw", "moved_by", "old_born", "young_born"]
# A refit's overall loss differs if it moves by this many points, and by this share of the main interval's width.
MIN_LOSS_SHIFT_POINTS, MIN_LOSS_SHIFT_SHARE = 1, 0.25
WORD_TRENDS = ("lost", "gained", "unclear")


def summarize_loss(tables: Tables) -> dict[str, Any]:
    """Return the summary's `overall_loss`, `straightlining`, `half_year` and `words`, or None, from `tables`."""
    losses = tables["overall_loss"].reindex(columns=OVERALL_LOSS_KEYS)
    loss_by_model = {row["model"]: row for row in to_records(losses)}
    half_years = tables.get("half_year", pd.DataFrame(columns=["model", "level"]))
    overall_half_years = to_records(half_years[half_years["level"] == "all"].drop(columns=["model", "level"]))
    trends = list(tables.get("word_change", {}).get("trend", []))
    trend_counts = {trend: trends.count(trend) for trend in WORD_TRENDS}
    overall_loss = next((loss_by_model[model] for model in OVERALL_LOSS_MODELS if model in loss_by_model), None)
    return {
        "overall_loss": overall_loss,
        "straightlining": _summarize_straightlining(tables.get("straightlining"), overall_loss),
        "half_year": overall_half_years[0] if overall_half_years else None,
        "words": {"fitted": len(trends), **trend_counts} if trends else None,
    }


def _summarize_straightlining(
    refits: pd.DataFrame | None, overall_loss: dict[str, Any] | None
) -> dict[str, Any] | None:
    """Return the loss without straightliners, from the row of `refits` with the model of `overall_loss`."""
    if refits is None or overall_loss is None:
        return None
    if not (rows := to_records(refits[(refits["model"] == overall_loss["model"]) & (refits["status"] == "pass")])):
        return None
    loss = {key: rows[0][f"loss_{key}"] for key in ("mean", "lower", "upper")}
    min_shift = max(MIN_LOSS_SHIFT_POINTS, MIN_LOSS_SHIFT_SHARE * (overall_loss["upper"] - overall_loss["lower"]))
    differs = abs(loss["mean"] - overall_loss["mean"]) >= min_shift
    return {"respondents": int(rows[0]["all_yes"] + rows[0]["all_no"]), **loss, "differs": differs}
