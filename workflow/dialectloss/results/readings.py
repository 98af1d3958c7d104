"""Classify each other model and each refit against the lead model. docs/checks.md defines the readings."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dialectloss.checks.declaration import is_verdict_model
from dialectloss.checks.registry import CHECKS
from dialectloss.config.models import ModelsConfig, ModelSpec
from dialectloss.inference import criteria
from dialectloss.results.schemas import TABLE_SCHEMAS
from dialectloss.results.schemas.columns import ESTIMATE, POINTS, SLOPE_DETAILS, get_names

BETA_MODELS = ("base", "covariate", "spatial")  # those of the original study
SLOPE_COLUMNS = get_names((*ESTIMATE, *SLOPE_DETAILS, *POINTS))


@dataclass(frozen=True)
class LeadModel:
    """The model that gives the verdict, with what is needed to compare other estimates with it.

    Attributes
    ----------
    name
        The lead model's name.
    slopes
        The row of the focal term in the table `estimates` for each main model, indexed by model name.
    models
        The specification of each declared model.
    """

    name: str
    slopes: pd.DataFrame
    models: dict[str, ModelSpec]

    @property
    def slope(self) -> pd.Series:
        return self.slopes.loc[self.name]

    @property
    def direction(self) -> float:
        """+1 if exposure goes with more loss, -1 if with less, NaN if the lead has no estimate."""
        return float(np.sign(self.slope["mean"])) * self.models[self.name].loss_sign

    def get_clear_direction(self, row: pd.Series) -> int:
        """Return +1 or -1 if `row` clearly shows more or less loss, and 0 if it shows no clear link."""
        return criteria.get_clear_direction(row, self.models[row["model"]].loss_sign)

    def classify_row(self, check: str, row: pd.Series) -> str:
        """Return the reading of `row`, a slope from the table of `check`, or "" if it has none."""
        if row["status"] == "fail":
            return "failed"
        if self.slope["status"] != "pass":
            return ""
        if row["status"] == "skipped":
            return "no_variation" if check in ("leave_one_out", "influential_pair") else ""
        model = self.models[row["model"]]
        expected_sign = self.direction * model.loss_sign
        if expected_sign * row["mean"] < 0:
            return "reverses"
        # Magnitudes are compared on one scale: the lead's if the model shares it, else that of the model's full fit.
        reference = self.name if model.program == self.models[self.name].program else model.name
        full_slope = expected_sign * self.slopes.loc[reference, "mean"]
        is_halved = full_slope > 0 > criteria.compute_retained_slope_margin(expected_sign * row["mean"], full_slope)
        if check == "model":
            is_borderline, holds = criteria.is_borderline(row), self.get_clear_direction(row) != 0
        elif CHECKS[check].criterion == "size":
            is_borderline, holds = False, not is_halved
        else:
            is_borderline, holds = criteria.is_refit_borderline(row), criteria.compute_refit_margin(row) > 0
        if is_borderline or holds:
            return "borderline" if is_borderline else "holds"
        return "shrinks" if is_halved and check != "other_loss" else "wider"

    def counts_toward_verdict(self, check: str, row: pd.Series) -> bool:
        """Return whether `row` of `check` counts. When count leads, a beta model counts only if it reverses."""
        if check != "model":
            return CHECKS[check].counts_toward_verdict(row["model"], self.name)
        return is_verdict_model(row["model"], self.name) or (
            row["model"] in BETA_MODELS and row["reading"] == "reverses"
        )


def build_lead_model(config: ModelsConfig, estimates: pd.DataFrame) -> LeadModel:
    """Extract the slopes from the table `estimates`. If the lead of `config` was skipped, its row has only a status."""
    models, name = config.declared_models, config.lead_model.name
    focal_terms = {model: models[model].focal_term for model in estimates["model"].unique()}
    slopes = estimates[estimates["term"] == estimates["model"].map(focal_terms)].set_index("model")
    if name not in slopes.index:
        skipped = pd.DataFrame({"term": models[name].focal_term, "status": "skipped"}, pd.Index([name], name="model"))
        slopes = pd.concat([slopes, skipped])
    return LeadModel(name, slopes, models)


def add_readings(lead: LeadModel, check: str, table: pd.DataFrame) -> pd.DataFrame:
    """Add the column `reading` to `table`, the refits of `check`, and any column of a slope that it lacks."""
    table = table.reindex(columns=table.columns.union(SLOPE_COLUMNS, sort=False))
    return table.assign(reading=[lead.classify_row(check, row) for _, row in table.iterrows()])


def build_checks_table(lead: LeadModel, refits: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Build the table `checks`: a row for each main model of loss, and for each row of `refits`, keyed by check."""
    main_slopes = lead.slopes.reset_index().assign(case="")
    measures_loss = main_slopes["model"].map(lambda name: lead.models[name].response_spec.measures_loss)
    parts = {"model": add_readings(lead, "model", main_slopes[measures_loss]), **refits}
    table = pd.concat([part.assign(check=name) for name, part in parts.items()], ignore_index=True)
    table = table[(table["status"] != "skipped") | (table["reading"] != "")]
    table["in_verdict"] = np.array([lead.counts_toward_verdict(row["check"], row) for _, row in table.iterrows()], bool)
    return TABLE_SCHEMAS["checks"].conform(table)
