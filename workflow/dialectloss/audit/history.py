"""history.json: a bundle's list of the analyses that came before the bundled one."""

import re
from collections.abc import Iterator
from pathlib import Path

from pydantic import TypeAdapter

from dialectloss.config import Config
from dialectloss.core.errors import format_list
from dialectloss.core.paths import WavePaths
from dialectloss.results.pseudonyms import WITHHELD
from dialectloss.storage.history_listing import Change, EarlierAnalysis, list_earlier_analyses

HISTORY_FILE = "history.json"
UNIT_SETTINGS = re.compile(r".*\.without_units|same_units|.*\.where\..*")  # their values can name a small unit
MAX_ANALYSES_SHOWN = 20

_ANALYSES = TypeAdapter(list[EarlierAnalysis])


def serialize_history(paths: WavePaths, config: Config, names_units: bool, names_people: bool) -> bytes:
    """Encode the earlier analyses under `paths`, without the values of settings that name what may not be named."""
    people = config.responses or config.counts

    def mask_change(change: Change) -> Change:
        is_person_filter = people and change.name.endswith(f".where.{people.id}")
        if (UNIT_SETTINGS.fullmatch(change.name) and not names_units) or (is_person_filter and not names_people):
            values = {key: getattr(change, key) and WITHHELD for key in ("before", "after")}
            return change.model_copy(update=values)
        return change

    analyses = [
        analysis.model_copy(update={"changes": list(map(mask_change, analysis.changes))})
        for analysis in list_earlier_analyses(paths)
    ]
    return _ANALYSES.dump_json(analyses, indent=2)


def describe_history(path: Path) -> Iterator[str]:
    """Yield a line for each of the last earlier analyses in the history.json at `path`."""
    analyses = _ANALYSES.validate_json(path.read_bytes())
    if len(analyses) > MAX_ANALYSES_SHOWN:
        yield f"{HISTORY_FILE} lists {len(analyses):,} earlier analyses. These are the last:"
    for analysis in analyses[-MAX_ANALYSES_SHOWN:]:
        verdict = f"the verdict {analysis.verdict}" if analysis.verdict else "no verdict"
        changed = format_list([change.name for change in analysis.changes]) or "nothing on record"
        yield f"An earlier analysis, of {analysis.date:%Y-%m-%d}, had {verdict}. Changed after it: {changed}."
