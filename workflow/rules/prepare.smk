from dialectloss.pipeline.snakefile import list_table_outputs
from dialectloss.results.schemas.study import STUDY_TABLES


# A cluster would take longer to schedule these jobs than to run them.
localrules:
    copy_input,
    tabulate_units,


rule to_prepare:
    input:
        functions.list_targets("prepare"),


# The copies are written beside their checksums. No later rule reads data_raw/.
rule copy_input:
    input:
        functions.list_raw_files,
    output:
        "results/{wave}/input/SHA256SUMS",
    log:
        "results/{wave}/logs/copy_input.log",
    priority: 50
    resources:
        mem_mb=functions.estimate_memory,
        runtime=30,
    run:
        run_step(wildcards.wave, "copy_input", threads)


rule prepare:
    input:
        ancient("results/{wave}/input/SHA256SUMS"),
    output:
        "results/{wave}/work/study.zip",
        "results/{wave}/work/notices.json",
    log:
        "results/{wave}/logs/prepare.log",
    priority: 50
    resources:
        mem_mb=functions.estimate_memory,
        runtime=30,
    run:
        run_step(wildcards.wave, "prepare", threads)


rule tabulate_units:
    input:
        ancient("results/{wave}/work/study.zip"),
    output:
        list_table_outputs(STUDY_TABLES),
    log:
        "results/{wave}/logs/tabulate_units.log",
    resources:
        mem_mb=functions.estimate_memory,
        runtime=30,
    run:
        run_step(wildcards.wave, "tabulate_units", threads)
