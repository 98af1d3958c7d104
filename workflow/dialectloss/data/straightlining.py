"""Straightlining: respondents who gave one answer to every word."""

import numpy as np

from dialectloss.data.study import Study

MIN_ANSWER_COUNT = 10  # on a shorter list, one answer throughout is ordinary


def find_straightliners(study: Study) -> tuple[np.ndarray, np.ndarray]:
    """Return which of the old and young respondents of `study` used every word that they answered, and which none."""
    assert study.respondents is not None and study.answers is not None
    used_counts, answer_counts = (study.answers > 0).sum(axis=1), (study.answers >= 0).sum(axis=1)
    is_eligible = study.respondents["generation"].isin(["old", "young"]).to_numpy() & (
        answer_counts >= MIN_ANSWER_COUNT
    )
    return is_eligible & (used_counts == answer_counts), is_eligible & (used_counts == 0)
