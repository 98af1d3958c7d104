"""The tables of a model of loss or diversity: overall and unit losses, and the effect of the exposure."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dialectloss.config.formula import Variable
from dialectloss.data.loss import compute_loss, get_dialect_mask
from dialectloss.data.study import Study
from dialectloss.estimands.generation_grid import build_prediction_grid
from dialectloss.estimands.marginal_effects import ExposureContrast, compute_loss_curve, compute_unit_losses
from dialectloss.estimands.overall_loss import summarize_overall_loss
from dialectloss.inference.posterior import Posterior
from dialectloss.inference.result import Tables
from dialectloss.inference.summaries import summarize_columns, summarize_draws
from dialectloss.model.responses.speakers import collect_speakers

MAX_DRAWS = 2000
MAX_CURVE_DRAWS = 1000
CURVE_POINT_COUNT = 41


def build_loss_tables(study: Study, posterior: Posterior) -> Tables:
    """Return the tables that apply to the formula of `posterior`, which was fitted to `study`."""
    design, thinned = posterior.design, posterior.thin(MAX_DRAWS)
    overall_loss = summarize_overall_loss(thinned)
    if design.model.response_spec.compares_generations:
        usage_study = replace(study, loss_definition="usage")
        raw_losses = pd.Series(compute_loss(usage_study, get_dialect_mask(study)), study.units.index)
        # Without birth years they would be negated ages.
        old_year, young_year = (
            round(year, 1) if year > 0 else np.nan for year in collect_speakers(study).mean_birth_years
        )
        overall_loss |= {"old_born": old_year, "young_born": young_year}
    else:
        raw_losses = design.frame.groupby("unit")[design.response_column].mean()
    unit_losses = summarize_columns(compute_unit_losses(thinned)).rename_axis("unit").reset_index()
    tables = {
        "overall_loss": pd.DataFrame([overall_loss]),
        "unit_losses": unit_losses.join(100 * raw_losses.rename("raw"), on="unit"),
    }
    if design.model.focal_term:
        tables["plain_effects"] = pd.DataFrame([_summarize_plain_effect(study, thinned)])
    if "exposure" in design.frame:
        tables["fitted_line"] = _build_fitted_line(study, posterior.thin(MAX_CURVE_DRAWS))
    if spatial := [_summarize_effects(thinned, group.name) for group in design.groups if group.spatial]:
        tables["spatial_effects"] = pd.concat(spatial).rename_axis("unit").reset_index()
    return tables


def _summarize_effects(posterior: Posterior, group_name: str) -> pd.DataFrame:
    effects = pd.DataFrame(posterior.stack_chains(f"effect_{group_name}"), columns=posterior.design.levels[group_name])
    return summarize_columns(effects).assign(term=group_name)


def _summarize_plain_effect(study: Study, posterior: Posterior) -> dict[str, object]:
    """Give the effect in the exposure's own terms, and the two exposures and losses that `points` compares.

    The effect is that of the higher of two values, of 10 points more growth if the focal term is untransformed
    growth, and otherwise of one sd.
    """
    design, (mean, sd) = posterior.design, study.standardization["exposure"]
    is_untransformed = design.model.focal_term.endswith("exposure")
    contrast, per = ExposureContrast(design), "two_values" if design.exposure_levels else "sd_of_exposure"
    losses = plain_losses = contrast.compute_posterior_losses(posterior)
    if is_untransformed and study.exposure_kind != "column" and not design.exposure_levels:
        raw_exposure = study.units["exposure_raw"][build_prediction_grid(design).units].to_numpy()
        step = 0.1 / sd if study.exposure_kind == "growth" else np.log1p(0.1 / np.exp(raw_exposure)) / sd
        per, plain_losses = "10_points_of_growth", ExposureContrast(design, step).compute_posterior_losses(posterior)
    exposures = np.round(mean + sd * np.array(design.exposure_levels or (-0.5, 0.5)), 10 - int(np.log10(sd))) + 0.0
    return {
        "term": design.model.focal_term,
        "response": design.model.response_spec.measure,
        "per": per,
        **summarize_draws(contrast.compute_points(plain_losses)),
        **dict(zip(("exposure_low", "exposure_high"), exposures, strict=True)),
        **dict(zip(("loss_low", "loss_high"), losses.mean(axis=0), strict=True)),
    }


def _build_fitted_line(study: Study, posterior: Posterior) -> pd.DataFrame:
    """Tabulate the overall loss, as a share, along the exposure."""
    design, (mean, sd) = posterior.design, study.standardization["exposure"]
    exposures = np.unique(design.frame["exposure"])
    if Variable("exposure", "factor") not in design.design_info.encoders:
        exposures = np.linspace(exposures[0], exposures[-1], CURVE_POINT_COUNT)
    band = summarize_columns(pd.DataFrame(compute_loss_curve(posterior, exposures) / 100))[["mean", "lower", "upper"]]
    return pd.DataFrame({"exposure": exposures, "exposure_raw": exposures * sd + mean}).join(band)
