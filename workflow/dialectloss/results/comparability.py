"""The table of what was left out or merged to make two successive waves comparable."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

import numpy as np
import pandas as pd

from dialectloss.config import Config
from dialectloss.core.applicability import NotApplicableError
from dialectloss.data.areas import find_population_jumps, map_units_to_areas
from dialectloss.data.stacked import DatedStudy, list_asked_words, stack_waves
from dialectloss.model.stacked.contrast_rows import match_panel
from dialectloss.results.schemas.waves import COMPARABILITY


def build_comparability_table(waves: Sequence[DatedStudy], config: Config) -> pd.DataFrame:
    """Return a row for each `issue` of each two successive `waves`. docs/waves.md lists the issues."""
    rows = [
        (earlier.study.wave, later.study.wave, *row, config.simulated)
        for earlier, later in pairwise(waves)
        for row in _list_issues(earlier, later, config)
    ]
    return pd.DataFrame(rows, columns=COMPARABILITY.column_names)


def _list_issues(earlier: DatedStudy, later: DatedStudy, config: Config) -> Iterator[tuple[str, str, float]]:
    """Yield each issue with its unit, if it is about one, and its value."""
    studies = [earlier.study, later.study]
    areas = map_units_to_areas(studies, config.same_units)
    with suppress(NotApplicableError):
        stack = stack_waves([earlier, later], config.same_units)
        if word_count := len(list_asked_words(earlier.study).union(list_asked_words(later.study))) - len(stack.words):
            yield "words_left_out", "", word_count
        yield from (("unit_left_out", unit, np.nan) for unit in areas.index[~areas.isin(stack.rows["unit"])])
        if config.panel and (mismatch_count := match_panel(stack.rows)[1]):
            yield "other_person", "", mismatch_count
    yield from (("merged", unit, np.nan) for unit in areas.index[areas.duplicated(keep=False)])
    jumps = find_population_jumps(earlier.study, later.study, areas)
    yield from (("population_jump", str(area), factor) for area, factor in jumps.items())
