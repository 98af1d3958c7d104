"""config/*.md and docs/data.md say what the code does."""

import re
from typing import get_args, get_origin

import pytest
import yaml
from pydantic import BaseModel, TypeAdapter

from dialectloss.config import Config, check_config
from dialectloss.config.robustness import CheckSettings
from dialectloss.config.root import WaveConfig
from dialectloss.config.values import Range, TableFile
from dialectloss.core.resources import get_resource_path
from dialectloss.io import limits

MANUAL = "".join(page.read_text(encoding="utf-8") for page in sorted(get_resource_path("config").glob("*.md")))
DATA = get_resource_path("docs/data.md").read_text(encoding="utf-8")
ROWS = dict(re.findall(r"^\| `([\w.]+)` \| ?(.*?) \| ", MANUAL, re.MULTILINE))


def list_section_types(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [] if annotation in (Range, WaveConfig) else [annotation]
    return [section for part in get_args(annotation) for section in list_section_types(part)]


def iter_keys(section, prefix=""):
    """Each key as the manual writes it, with its field."""
    for name, field in section.model_fields.items():
        inner = [] if prefix == "priors." else list_section_types(field.annotation)
        named = get_origin(field.annotation) is dict
        if name in TableFile.model_fields and issubclass(section, TableFile.__base__):
            yield f"TABLE.{name}", field
        elif name != "enabled" and (not inner or issubclass(inner[0], CheckSettings) or name == "columns"):
            yield prefix + (field.alias or name), field
        for part in inner:
            yield from iter_keys(part, f"{prefix}{name}.{'NAME.' * named}")


KEYS = dict(iter_keys(Config))


def test_manual_lists_exactly_the_config_keys():
    assert set(ROWS) == set(KEYS)


def test_manual_states_each_default():
    def parse_documented_value(cell, field):
        if not cell.startswith("`"):
            return cell or None
        return TypeAdapter(field.rebuild_annotation()).validate_python(yaml.safe_load(cell.strip("`")))

    shared = {key: field for key, field in KEYS.items() if key in ROWS}
    defaults = {key: "required" if field.is_required() else field.default for key, field in shared.items()}
    assert {key: parse_documented_value(ROWS[key], field) for key, field in shared.items()} == defaults


@pytest.mark.parametrize(
    "example", re.findall(r"```yaml\n(.*?)```", MANUAL + DATA, re.DOTALL), ids=lambda text: text[:8]
)
def test_manual_examples_are_valid_configs(example, tmp_path):
    rest = {"waves": "one", "units": {"file": "u.csv"}, "exposure": {"column": "x"}, "loss": {"column": "y"}}
    given = {*yaml.safe_load(example), *["loss"] * ("responses:" in example)}
    (tmp_path / "config").mkdir()
    text = example + "".join(yaml.safe_dump({key: value}) for key, value in rest.items() if key not in given)
    (tmp_path / "config/config.yaml").write_text(text, encoding="utf-8")
    assert check_config(tmp_path)[1] == []


def test_manual_states_actual_limits():
    documented = re.findall(r"\| ([\d,]+)( MB)? \|$", DATA.partition("## Limits")[2], re.MULTILINE)
    actual = [
        limits.MAX_UNITS,
        limits.MAX_ANSWERS,
        limits.MAX_UNIT_WORDS,
        limits.MAX_FILE_BYTES,
        limits.MAX_WORKBOOK_BYTES,
    ]
    assert [int(number.replace(",", "")) * (10**6 if unit else 1) for number, unit in documented] == actual
