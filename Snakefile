# From raw survey files to a report. `dialectloss run` starts this workflow; so does `snakemake --cores N`.

import sys

from dialectloss.pipeline.snakefile import COMPILED_MARKER, INVALIDATED_MARKER, start_workflow
from dialectloss.pipeline.worker import run_compiler, run_step

functions = start_workflow(workflow)


wildcard_constraints:
    wave="(?!comparison/)[^/]+",
    model="[^/]+",
    check="[^/]+",


# Without this flag Snakemake deletes a job's outputs before the job starts, even a file that the user has just saved
# there. Steps replace their own files atomically, and move any other to kept/.
outputflags:
    update,


rule all:
    input:
        functions.list_targets("report"),


include: "workflow/rules/prepare.smk"
include: "workflow/rules/fit.smk"
include: "workflow/rules/robustness.smk"
include: "workflow/rules/report.smk"


# Only a dry run has this job. It stands for what a real run does before Snakemake starts.
rule invalidate_stale_results:
    output:
        touch(INVALIDATED_MARKER),


functions.mark_stale_jobs(workflow.rules)


onstart:
    functions.vacate_outputs(workflow.dag.needrun_jobs())


onerror:
    for status, message in functions.analysis.read_failures():
        print(message, file=sys.stderr)
