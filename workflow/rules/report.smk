rule to_report:
    input:
        functions.list_targets("report"),


# Which files figures/ and paper/tables/ get depends on what the survey could answer.
rule report_wave:
    input:
        ancient("results/{wave}/work/study.zip"),
        ancient("results/{wave}/input/SHA256SUMS"),
        ancient("results/{wave}/tables/units.csv"),
        ancient("results/{wave}/tables/estimates.csv"),
        ancient("results/{wave}/tables/checks.csv"),
        ancient("results/{wave}/summary.json"),
    output:
        "results/{wave}/report.html",
        "results/{wave}/paper/manuscript.docx",
        "results/{wave}/paper/numbers.tex",
        "results/{wave}/paper/methods.tex",
        "results/{wave}/paper/methods.txt",
        "results/{wave}/paper/references.bib",
        "results/{wave}/paper/tables.xlsx",
    log:
        "results/{wave}/logs/report.log",
    resources:
        mem_mb=functions.estimate_memory,
        runtime=30,
    run:
        run_step(wildcards.wave, "report", threads)


rule compare_waves:
    input:
        functions.list_comparison_inputs,
    output:
        "results/comparison/report.html",
        "results/comparison/summary.json",
        "results/comparison/paper/manuscript.docx",
        "results/comparison/paper/numbers.tex",
    log:
        "results/comparison/logs/compare.log",
    resources:
        mem_mb=functions.estimate_memory,
        runtime=30,
    run:
        run_step("comparison", "compare", threads)
