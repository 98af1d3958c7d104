"""The responses that are one share for each unit, or for each lineage in a unit."""

import pandas as pd

from dialectloss.config.models import ModelSpec
from dialectloss.core.applicability import NotApplicableError
from dialectloss.data.study import Study
from dialectloss.data.trials import compute_lineage_losses
from dialectloss.model.families.beta import Beta
from dialectloss.model.responses.base import Response, ResponseRows


def _build_unit_rows(shares: pd.Series, model: ModelSpec) -> ResponseRows:
    rows = shares.rename("y").rename_axis("unit").reset_index()
    return ResponseRows(rows, Beta(precision_columns=model.precision_terms))


def _build_loss_rows(study: Study, model: ModelSpec) -> ResponseRows:
    return _build_unit_rows(study.units["loss"], model)


def _build_diversity_rows(study: Study, model: ModelSpec) -> ResponseRows:
    if study.units["diversity"].isna().all():
        raise NotApplicableError("no_concepts")
    return _build_unit_rows(study.units["diversity"], model)


def _build_lineage_rows(study: Study, model: ModelSpec) -> ResponseRows:
    if (losses := compute_lineage_losses(study)) is None or losses["lineage"].nunique() < 2:
        raise NotApplicableError("no_lineages")
    return ResponseRows(losses.rename(columns={"loss": "y"}), Beta(precision_columns=model.precision_terms))


LOSS = Response(_build_loss_rows)
DIVERSITY = Response(_build_diversity_rows)
LINEAGE_LOSS = Response(_build_lineage_rows)
