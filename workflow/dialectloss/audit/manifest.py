"""A bundle's manifest.json."""

import json
from pathlib import Path

from pydantic import BaseModel, ValidationError

from dialectloss.audit.archive import raise_input_error
from dialectloss.audit.scope import Audience
from dialectloss.core.paths import FORMAT_VERSION

MANIFEST_FILE = "manifest.json"


class WaveRecord(BaseModel):
    seed: int
    simulated: bool
    raw_files: dict[str, str]  # the SHA-256 of each, whether or not the bundle includes the file
    has_lead_rows: bool = False


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    with_responses: bool
    audience: Audience = Audience.PUBLIC
    versions: dict[str, str]  # of the software that computed the results
    waves: dict[str, WaveRecord]


def read_manifest(directory: Path, source: Path) -> Manifest:
    """Read the manifest in `directory`, which was unpacked from `source`. Raises InputError if it is unusable."""
    try:
        content = json.loads((directory / MANIFEST_FILE).read_bytes())
        if (version := content["format_version"]) not in range(1, FORMAT_VERSION + 1):
            message = f"The bundle has format {version!r}, and this dialectloss reads formats up to {FORMAT_VERSION}."
            raise_input_error(source, message, f"Install the release that is named in its {MANIFEST_FILE}.")
        manifest = Manifest.model_validate(content)
    except FileNotFoundError, IsADirectoryError:
        remedy = "Give a file that `dialectloss bundle` wrote."
        raise_input_error(source, f"This is not a bundle: it has no {MANIFEST_FILE}.", remedy)
    except ValidationError, ValueError, TypeError, KeyError, RecursionError:
        raise_input_error(source, f"Its {MANIFEST_FILE} cannot be read.")
    wave_names = {path.parent.name for path in directory.glob("results/*/config.yaml")}
    if not manifest.waves or not wave_names.issuperset(manifest.waves):
        raise_input_error(source, f"Its {MANIFEST_FILE} names a wave that it does not contain.")
    return manifest
