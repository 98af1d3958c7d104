"""study.zip: a Study as plain data, with a Parquet file for each table and array and study.json for the rest."""

import io
import json
import zipfile
from pathlib import Path
from typing import Any, get_type_hints

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from dialectloss.core.paths import FORMAT_VERSION
from dialectloss.data.study import Counts, Study
from dialectloss.storage.format_version import read_format_version

# The field for each stored key. The keys are part of the format: when a field is renamed, only its value changes here.
STUDY_FIELDS = {
    "units": "units",
    "covariates": "covariates",
    "sizes": "size_terms",
    "scales": "standardization",
    "exposure_kind": "exposure_kind",
    "definition": "loss_definition",
    "edges": "edges",
    "geometry": "geometry",
    "crs": "crs",
    "respondents": "respondents",
    "respondent_terms": "respondent_terms",
    "answers": "answers",
    "words": "words",
    "tally": "counts",
    "by_concept": "by_concept",
    "cuts": "generation_ranges",
    "notices": "notices",
    "sources": "sources",
    "unit_columns": "unit_columns",
    "respondent_columns": "respondent_columns",
    "word_columns": "word_columns",
    "word_predictors": "word_predictors",
    "cohorts": "cohorts",
    "cohort_tally": "cohort_counts",
    "tokens": "has_tokens",
    "wave": "wave",
    "unfiltered": "unfiltered",
    "reference_levels": "reference_levels",
}
COUNTS_FIELDS = {"used": "used", "asked": "asked"}


def serialize_study(study: Study) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        parts = {key: _write_part(archive, key, getattr(study, field)) for key, field in STUDY_FIELDS.items()}
        text = json.dumps({"format_version": FORMAT_VERSION, "parts": parts}, default=vars)
        archive.writestr(zipfile.ZipInfo("study.json"), text)
    return content.getvalue()


def read_study(path: Path) -> Study:
    """Read the study.zip at `path`. A field that an earlier release did not store gets its default."""
    with zipfile.ZipFile(path) as archive:
        document = json.loads(archive.read("study.json"))
        read_format_version(document, path)
        return _read_study_parts(archive, "", document["parts"])


def _read_study_parts(archive: zipfile.ZipFile, prefix: str, parts: dict[str, Any]) -> Study:
    field_types = get_type_hints(Study)
    values = {
        STUDY_FIELDS[key]: _read_part(archive, prefix + key, part, field_types[STUDY_FIELDS[key]])
        for key, part in parts.items()
    }
    return Study(**values)


def _write_part(archive: zipfile.ZipFile, key: str, value: Any) -> dict[str, Any]:
    """Write the rows of `value`, if it has any, to `archive`, and return its description for study.json."""
    part: dict[str, Any]
    match value:
        case Study():
            return {
                "study": {
                    name: _write_part(archive, f"{key}.{name}", getattr(value, field))
                    for name, field in STUDY_FIELDS.items()
                }
            }
        case Counts():
            arrays = {name: getattr(value, field) for name, field in COUNTS_FIELDS.items()}
            return {"tally": {name: _write_part(archive, f"{key}.{name}", array) for name, array in arrays.items()}}
        case np.ndarray():
            table, part = pd.DataFrame({"value": value.ravel()}), {"shape": value.shape}
        case pd.Series():
            table, part = value.to_frame("value"), {"series": value.name}
        case pd.DataFrame():
            # Parquet may drop a category that no row has, such as a unit with no respondent.
            levels = {name: column.cat.categories.tolist() for name, column in value.select_dtypes("category").items()}
            table, part = value, {"levels": levels, "rows": len(value)}
        case _:
            return {"value": value}
    archive.writestr(zipfile.ZipInfo(f"{key}.parquet"), table.to_parquet())
    return part


def _read_part(archive: zipfile.ZipFile, key: str, part: dict[str, Any], field_type: Any) -> Any:
    if "value" in part:
        return None if part["value"] is None else TypeAdapter(field_type).validate_python(part["value"])
    if "study" in part:
        return _read_study_parts(archive, f"{key}.", part["study"])
    if "tally" in part:
        arrays = {name: _read_part(archive, f"{key}.{name}", array, None) for name, array in part["tally"].items()}
        return Counts(**{COUNTS_FIELDS[name]: array for name, array in arrays.items()})
    # Single-threaded, because checks fork their workers afterwards.
    table = pd.read_parquet(io.BytesIO(archive.read(f"{key}.parquet")), use_threads=False)
    if "shape" in part:
        return table["value"].to_numpy().reshape(part["shape"])
    if "series" in part:
        return table["value"].rename(part["series"])
    if len(table) < part["rows"]:  # Parquet loses the row count of a table with no columns
        table = pd.DataFrame(index=range(part["rows"]))
    for name, levels in part["levels"].items():
        table[name] = table[name].astype("category").cat.set_categories(levels)
    return table
