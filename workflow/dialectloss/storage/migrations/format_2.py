"""The manifest as release 0.2.0 wrote it: with no dates, and no record of the finished analysis."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from dialectloss.core.paths import WavePaths


def migrate_manifest(document: dict[str, Any], paths: WavePaths) -> dict[str, Any]:
    """Return the parsed written.json `document` of the results directory `paths` with the keys that 0.2.0 lacks."""
    if "finished" in document:
        return document
    date, software = read_provenance(paths.root, paths.outdated)
    entries = [entry | {"date": date} for entry in document["records"]]
    current, outdated = (
        {entry["step"]: entry for entry in entries if entry["cause"] and entry["place"] == location}
        for location in ("", "outdated")
    )
    # After an unfinished rerun, the finished analysis is split between the two locations.
    if not any("summary.json" in entry["files"] for entry in outdated.values()):
        outdated = {step: entry for step, entry in outdated.items() if "report.html" in entry["files"]}
    analysis = (current | outdated).values()
    finished = None
    if summary := next((entry for entry in analysis if "summary.json" in entry["files"]), None):
        files = {name: checksum for entry in analysis for name, checksum in entry["files"].items()}
        finished = {"fingerprint": summary["cause"], "date": date, "software": software, "files": files}
    return document | {"records": entries, "finished": finished}


def read_provenance(*directories: Path) -> tuple[datetime, dict[str, str]]:
    """Return the date and software versions of results whose manifest does not record them.

    They come from the first facts.json in `directories`. Without one, the date is the time at which summary.json or
    written.json was last modified, and no version is known.
    """
    for directory in directories:
        try:
            facts = json.loads((directory / "facts.json").read_bytes())
            date = datetime.strptime(facts["written"], "%Y-%m-%d %H:%M UTC").replace(tzinfo=UTC)
            return date, {name.lower(): version.partition(" ")[0] for name, version in facts["software"].items()}
        except OSError, ValueError, KeyError:
            continue
    candidates = [directory / name for name in ("summary.json", "written.json") for directory in directories]
    modified = next((path.stat().st_mtime for path in candidates if path.is_file()), 0)
    return datetime.fromtimestamp(int(modified), UTC), {}
