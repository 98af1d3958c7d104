from dialectloss.pipeline.snakefile import list_table_outputs
from dialectloss.results.schemas.models import MODEL_TABLES


# A cluster would take longer to schedule these jobs than to run them.
localrules:
    tabulate_fits,


rule to_fit:
    input:
        functions.list_targets("fit"),


rule compile:
    output:
        temp(touch(COMPILED_MARKER)),
    priority: lambda wildcards: 60 if wildcards.program == "count" else 45
    resources:
        mem_mb=3000,
        runtime=20,
    run:
        run_compiler(wildcards.program)


rule fit:
    input:
        ancient("results/{wave}/work/study.zip"),
        functions.list_program_markers,
    output:
        "results/{wave}/fits/{model}.nc",
        "results/{wave}/work/fits/{model}.json",
    log:
        "results/{wave}/logs/fit-{model}.log",
    priority: lambda wildcards: {"count": 40, "base": 35}.get(wildcards.model, 30)
    threads: functions.count_fit_threads
    resources:
        mem_mb=functions.estimate_memory,
        runtime=240,
    run:
        run_step(wildcards.wave, f"fit-{wildcards.model}", threads)


rule fit_stacked_waves:
    input:
        functions.list_stacked_inputs,
    output:
        "results/comparison/tables/stacked_models.csv",
    log:
        "results/comparison/logs/fit_stacked.log",
    priority: 30
    threads: functions.count_stacked_threads
    resources:
        mem_mb=functions.estimate_memory,
        runtime=720,
    run:
        run_step("comparison", "fit_stacked", threads)


# For a wave with `interview_year`.
rule fit_stacked_years:
    input:
        functions.list_stacked_inputs,
    output:
        "results/{wave}/tables/stacked_models.csv",
    log:
        "results/{wave}/logs/fit_stacked.log",
    priority: 30
    threads: functions.count_stacked_threads
    resources:
        mem_mb=functions.estimate_memory,
        runtime=720,
    run:
        run_step(wildcards.wave, "fit_stacked", threads)


rule tabulate_fits:
    input:
        ancient("results/{wave}/work/study.zip"),
        functions.list_fits,
    output:
        list_table_outputs(MODEL_TABLES),
        "results/{wave}/environment.yml",
    log:
        "results/{wave}/logs/tabulate_fits.log",
    priority: 30
    resources:
        mem_mb=functions.estimate_memory,
        runtime=30,
    run:
        run_step(wildcards.wave, "tabulate_fits", threads)
