from dialectloss.pipeline.snakefile import list_table_outputs
from dialectloss.results.schemas.checks import CHECK_TABLES


# A cluster would take longer to schedule these jobs than to run them.
localrules:
    tabulate_checks,


rule to_robustness:
    input:
        functions.list_targets("robustness"),


rule run_checks:
    input:
        ancient("results/{wave}/work/study.zip"),
        functions.list_check_inputs,
    output:
        "results/{wave}/work/checks/{check}.json",
    log:
        "results/{wave}/logs/check-{check}.log",
    threads: functions.count_check_threads
    resources:
        mem_mb=functions.estimate_memory,
        runtime=720,
    run:
        run_step(wildcards.wave, f"check-{wildcards.check}", threads)


# The outputs are the tables that always exist. Each other check that ran adds its own.
rule tabulate_checks:
    input:
        ancient("results/{wave}/work/study.zip"),
        functions.list_fits,
        functions.list_checks,
        functions.list_stacked_tables,
    output:
        "results/{wave}/summary.json",
        list_table_outputs(CHECK_TABLES),
    log:
        "results/{wave}/logs/tabulate_checks.log",
    resources:
        mem_mb=functions.estimate_memory,
        runtime=30,
    run:
        run_step(wildcards.wave, "tabulate_checks", threads)
