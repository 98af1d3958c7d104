"""The declaration of every check, in the order of the tables and the report.

The Snakefile imports this module. It only names the checks' modules, which `runner.run_check` imports on demand.
"""

from dialectloss.checks.declaration import ALL_MODELS, LEAD_MODEL, Check

_DECLARATIONS = (
    Check(
        "leave_one_out",
        "sensitivity",
        models=("base", "spatial", "count"),
        case_kind="units",
        in_verdict=True,
        parallel=True,
    ),
    Check(
        "influential_pair", "sensitivity", models=(LEAD_MODEL,), case_kind="units", in_verdict=True, criterion="size"
    ),
    Check("straightlining", "sensitivity", models=("base", "count"), in_verdict=True, needs_exposure=False),
    Check("restored", "sensitivity", models=(LEAD_MODEL,), in_verdict=True),
    Check("merged", "sensitivity", models=("base", "count"), in_verdict=True),
    Check("subsets", "sensitivity", models=("base", "count"), in_verdict=True),
    Check("normal_scores", "sensitivity", models=(LEAD_MODEL,), in_verdict=True),
    Check("adjusted", "sensitivity", models=(LEAD_MODEL,), in_verdict=True),
    Check("blanks_as_no", "sensitivity", models=(LEAD_MODEL,), in_verdict=True),
    Check("precision", "sensitivity", models=("base",), in_verdict=True),
    Check("other_loss", "sensitivity", models=("base",), in_verdict=True),
    Check("curve", "sensitivity", models=(LEAD_MODEL,)),
    Check(
        "power",
        "diagnostics",
        models=(LEAD_MODEL, "count"),
        replayed_checks=("leave_one_out", "influential_pair", "merged", "normal_scores", "adjusted"),
        replayed_models=("covariate",),
        parallel=True,
    ),
    Check("merge_thresholds", "sensitivity", models=("base", "count"), upstream_checks=("merged",)),
    Check("leave_district_out", "sensitivity", models=("base", "count"), case_kind="districts"),
    Check("leave_concept_out", "sensitivity", models=("base",), case_kind="words"),
    Check("birth_cuts", "sensitivity", models=("base", "count")),
    Check("baseline", "sensitivity", models=("base",)),
    Check("shuffle", "diagnostics", models=("base",)),
    Check("prior_refits", "sensitivity", models=("base", "count")),
    Check("lineage_slopes", "sensitivity", models=("lineage",), model_specs=("base",)),
    Check("power_scaling", "diagnostics", models=(ALL_MODELS,)),
    Check("predictive", "diagnostics", models=("base", "count")),
    Check(
        "comparison",
        "diagnostics",
        models=("base", "covariate", "spatial"),
        upstream_checks=("leave_one_out",),
        case_kind="units",
    ),
    Check("bayes_factor", "diagnostics", models=("base", "count")),
    Check("moran", "diagnostics", models=("base", "covariate", "spatial", "count")),
    Check("effort", "diagnostics", case_kind="units"),
    Check("word_odds", "diagnostics", case_kind="words"),
)
CHECKS = {check.name: check for check in _DECLARATIONS}
