"""Export of the models as an R script for brms. No text of the user's enters it but a model's name."""

from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined, Template

from dialectloss.config.analysis import Analysis
from dialectloss.model.design import Design
from dialectloss.model.formula_text import format_formula, list_brms_columns

# The columns that keep their names in the script. Any other is named by its position, as in x5.
NAMED_COLUMNS = (
    *("y", "used", "asked", "unit", "district", "household", "lineage", "word", "young", "exposure", "young:exposure"),
    *("log_n_young", "log_n_old", "old_rate", "birth_year", "birth_in_generation", "blank_share"),
)
ICAR_FACTOR = "place"  # a copy of `unit`, since brms allows one covariance matrix for each grouping factor


def render_r_script(designs: dict[str, Design], config: Analysis) -> str:
    """Return the script that fits `designs`, by model name, with the sampler settings and seed of `config`."""
    text = Path(__file__).with_name("refit.R.jinja").read_text(encoding="utf-8")
    template = Template(text, undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    models = {name: _describe_model(design) for name, design in designs.items()}
    return template.render(models=models, sampler=build_sampler_arguments(config))


def build_sampler_arguments(config: Analysis) -> dict[str, float]:
    """Return the sampler settings and seed of `config`, by their argument names in brms."""
    sampler = config.sampler
    return {
        "chains": sampler.chains,
        "warmup": sampler.warmup,
        "iter": sampler.warmup + sampler.draws,
        "seed": config.seed % 2**31,
        "adapt_delta": sampler.adapt_delta,
        "max_treedepth": sampler.max_treedepth,
    }


def build_priors(design: Design) -> dict[str, str]:
    """Return the prior of each class of brms parameters that `design` has, in Stan's notation."""
    prior_keys = {"b": "coefficients"} if design.predictors else {}
    prior_keys |= {"Intercept": "intercept"} | ({"sd": "sd"} if design.groups else {})
    prior_keys |= {parameter.brms_name: parameter.prior_key for parameter in design.family.parameters}
    return {name: _format_prior(**getattr(design.priors, key).model_dump()) for name, key in prior_keys.items()}


def _format_prior(family: str, **parameters: float) -> str:
    """The config names its prior families, and orders their parameters, as Stan does."""
    return f"{family}({', '.join(f'{value:.15g}' for value in parameters.values())})"


def _describe_model(design: Design) -> dict[str, Any]:
    """Return the template's variables for `design`."""
    names = {
        column: column.replace(":", "_") if column in NAMED_COLUMNS else f"x{position}"
        for position, column in enumerate(design.frame, 1)
    }
    family = design.family
    formula_columns = [*family.columns, *list_brms_columns(design)]
    sds = [
        f"sd_{ICAR_FACTOR if group.spatial else names[group.factor]}__{names.get(group.slope, 'Intercept')}"
        for group in design.groups
    ]
    coefficients = ["b_Intercept", *(f"b_{names[column]}" for column in design.predictors)]
    return {
        "columns": list(names.values()),
        "numeric_columns": [names[column] for column in formula_columns if design.frame[column].dtype.kind in "fiu"],
        "formula": format_formula(design, names | {"icar(unit)": ICAR_FACTOR}),
        "family": family.brms_name,
        "cutpoints": [item.brms_name for item in family.parameters if item.name in family.cutpoint_names],
        "icar_factor": ICAR_FACTOR if design.icar else "",
        "priors": build_priors(design),
        "variables": [*coefficients, *sds, *(parameter.brms_name for parameter in family.parameters)],
    }
