"""The `words` model against mgcv's bam, on a simulated survey of the size of the Tuscan atlas.

bam gets the answers summed by word, unit and generation, with the same effects for words, and two for units. Neither
time includes startup, reading or compilation. That of dialectloss includes the gate and the tables.
"""

import json
import os
import subprocess
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measurement import BenchmarkContext, Comparison
from dialectloss.config import Config
from dialectloss.data.trials import build_word_count_table
from dialectloss.estimands.fit_tables import build_fit_tables  # noqa: F401 (so that its imports are not timed)
from dialectloss.estimands.main_fit import fit_model
from dialectloss.inference.stan.sampler import load_program
from validation.scenarios import SCENARIOS, build_scenario_settings, simulate_scenario_study

# About 2,060 speakers.
ATLAS_SCENARIO = replace(SCENARIOS["regional_words"], unit_count=213, respondent_counts=(4.8, 4.8), word_count=170)


def run_benchmark(context: BenchmarkContext) -> Iterator[Comparison]:
    config = Config.model_validate(build_scenario_settings(ATLAS_SCENARIO))
    study = simulate_scenario_study(ATLAS_SCENARIO, np.random.default_rng(1))
    load_program("count")
    initial_seconds = sum(os.times()[:4])
    result = fit_model(study, config, "words")
    cpu_seconds = sum(os.times()[:4]) - initial_seconds
    assert result.status == "pass" and study.respondents is not None

    counts = build_word_count_table(study)
    assert counts is not None
    cohort, answers_path = np.where(counts["generation"] == "young", 1, -1), context.output_directory / "answers.csv"
    counts.join(study.units["exposure"], on="unit").assign(cohort=cohort).to_csv(answers_path, index=False)
    command = [*context.peer_prefix, "Rscript", str(Path(__file__).with_name("peer_bam.R")), str(answers_path)]
    bam = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    differences = result.tables["word_change"].set_index("word")["change"] - pd.Series(bam["change"])
    context.appendices.append(
        f"`words` and bam differ in the words' changes by {np.sqrt((differences**2).mean()):.2f} points (rms)."
    )
    size = f"{len(study.units)} units, {len(study.respondents):,} speakers, {ATLAS_SCENARIO.word_count} words"
    yield Comparison(f"`words`, {size}: CPU s", cpu_seconds, "mgcv's bam", bam["cpu"], 2)
