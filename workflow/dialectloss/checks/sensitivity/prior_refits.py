"""Refit with the priors of the coefficients, of φ and of the sds made narrower and wider, one at a time."""

from dialectloss.checks.context import CheckContext
from dialectloss.checks.refits import RefitSpec, run_refits
from dialectloss.config.robustness import PriorRefitsSettings
from dialectloss.inference.result import Tables


def run(context: CheckContext[PriorRefitsSettings]) -> Tables:
    priors, specs = context.inference.priors, []
    factors = {"narrower": 1 / context.settings.factor, "wider": context.settings.factor}
    for model in context.get_passed_models():
        design = context.build_design(model)
        parameters = (model.focal_term, *design.auxiliary_parameters["phi"], *design.auxiliary_parameters["sds"])
        for key in dict.fromkeys(map(design.get_prior_key, parameters)):
            for width, factor in factors.items():
                changed_priors = priors.model_copy(update={key: getattr(priors, key).widen(factor)})
                columns = {"prior": key, "width": width, "factor": factor}
                specs.append(RefitSpec(model, f"{key} {width}", context.study, columns, changed_priors))
    return run_refits(context, specs)
