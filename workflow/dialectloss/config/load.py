"""Loads config/config.yaml, and reports every error in it with its line and key."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from dialectloss.config.analysis import Analysis
from dialectloss.config.parse import parse_config_with_nodes
from dialectloss.config.presentation import PresentationConfig
from dialectloss.config.root import Config
from dialectloss.config.survey import SurveyConfig
from dialectloss.config.typos import find_typos
from dialectloss.core.errors import CONFIG_FILE, InputError, Problem, suggest_closest_match

KeyPath = tuple[str | int, ...]
PLACEHOLDER = "<choose>"  # a value that a drafted config leaves to the user
SEE_MANUAL = "See config/README.md."
NON_SURVEY_KEYS = (*Analysis.model_fields, *PresentationConfig.model_fields, "simulated")


def load_config(directory: str | Path) -> Config:
    """Load the config of the analysis in `directory`. Raises InputError if it is invalid."""
    config, problems = check_config(Path(directory))
    if problems or config is None:
        raise InputError(problems)
    return config


def build_config(settings: dict[str, Any], is_resolved: bool = False) -> Config:
    """Validate `settings` as a config file is validated. Raises InputError, whose problems have no line numbers.

    If `is_resolved`, they are those of one wave of an analysis that may have others.
    """
    config, problems = _check_source(json.dumps(settings, default=str, ensure_ascii=False).encode(), is_resolved)
    if problems or config is None:
        raise InputError(replace(problem, row=None) for problem in problems)
    return config


def check_config(directory: Path) -> tuple[Config | None, list[Problem]]:
    """Return the config in `directory`, or None if too little of it is valid to check the data, and its problems."""
    try:
        source = (directory / CONFIG_FILE).read_bytes()
    except OSError as error:
        remedy = "Give the folder that holds config/ and data_raw/, or make one with `dialectloss init`."
        return None, [Problem(str(directory / CONFIG_FILE), None, None, f"{error.strerror}.", remedy)]
    config, problems = _check_source(source)
    return config, [*find_typos(source), *problems] if problems else []


def _check_source(source: bytes, is_resolved: bool = False) -> tuple[Config | None, list[Problem]]:
    try:
        settings, root = parse_config_with_nodes(source)
    except InputError as error:
        return None, error.problems
    if placeholders := list(_find_placeholders(root)):
        return None, placeholders

    config, errors = _validate_settings(settings)
    problems = [_describe_error(error, root) for error in errors]
    if errors:
        for detail in errors:
            if detail["loc"] and detail["loc"][0] in NON_SURVEY_KEYS:
                settings.pop(detail["loc"][0], None)
            elif detail["type"] == "extra_forbidden":
                _remove_key(settings, detail["loc"])
        config, errors = _validate_settings(settings)
        # Errors in this second pass may follow from the removed keys, so they are not reported.
        if config is None:
            return None, problems
    wave_problems = list(_check_waves(config, root)) if config else []
    if config and not (wave_problems or is_resolved):
        wave_problems = list(_check_wave_relations(config, root))
    return None if wave_problems else config, problems + wave_problems


def _find_placeholders(node: yaml.Node, keys: tuple[str, ...] = ()) -> Iterator[Problem]:
    """Yield a problem for each value under `node` that `init --from` left undecided."""
    if isinstance(node, yaml.MappingNode):
        for key, value in node.value:
            yield from _find_placeholders(value, (*keys, key.value))
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from _find_placeholders(item, keys)
    elif isinstance(node, yaml.ScalarNode) and node.value == PLACEHOLDER and node.style is None:
        remedy = f"Replace {PLACEHOLDER} with your answer to the question in the comment above it."
        yield Problem(CONFIG_FILE, node.start_mark.line + 1, ".".join(keys), "This is still to be decided.", remedy)


def _validate_settings(settings: dict[str, Any]) -> tuple[Config | None, list[ErrorDetails]]:
    try:
        return Config.model_validate(settings), []
    except ValidationError as error:
        return None, error.errors()


def _remove_key(settings: Any, keys: KeyPath) -> None:
    for key in keys[:-1]:
        settings = settings[int(key)] if isinstance(settings, list) else settings.get(key, settings)
    settings.pop(keys[-1], None)


def _check_waves(config: Config, root: yaml.Node) -> Iterator[Problem]:
    allowed = [*SurveyConfig.model_fields, "year", "title", "labels", "simulated"]
    for index, wave in enumerate(config.waves):
        unknown = [key for key in wave.model_extra or {} if key not in allowed]
        for key in unknown:
            line = _find_line(root, ("waves", index, key))
            yield Problem(
                CONFIG_FILE, line, f"waves.{key}", "A wave cannot set this.", suggest_closest_match(key, allowed)
            )
        try:
            if not unknown:
                config.resolve_wave(wave.name)
        except ValidationError as validation_error:
            yield from (_describe_error(error, root, ("waves", index)) for error in validation_error.errors())


def _check_wave_relations(config: Config, root: yaml.Node) -> Iterator[Problem]:
    def create_problem(key: str, message: str, remedy: str) -> Problem:
        return Problem(CONFIG_FILE, _find_line(root, (key,)), key, message, remedy)

    waves = {name: config.resolve_wave(name) for name in config.wave_names}
    years = [wave.wave_year for wave in waves.values() if wave.wave_year]
    if config.year and len(waves) > 1:
        yield create_problem("year", "Each wave has its own year.", "Give it there, as in {name: first, year: 2015}.")
    elif years != sorted(years):
        yield create_problem("waves", "A wave is listed after a later one.", "List them from earliest to latest.")
    for name, wave in waves.items():
        observations = wave.responses or wave.counts
        if wave.lacks_ages and len(waves) == 1:
            message = "Counts with no ages can only be compared with another wave."
            remedy = "Give either `generation` or `birth_year`, or `columns` for old and young, or add a second wave."
            yield create_problem("counts", message, remedy)
        if config.panel and not (observations and observations.id):
            remedy = "Name the column of people's ids as `responses.id` or `counts.id`, or remove `panel`."
            yield create_problem("panel", f"Wave {name} has no ids by which to follow people.", remedy)


def _describe_error(error: ErrorDetails, root: yaml.Node, prefix: KeyPath = ()) -> Problem:
    keys = (*prefix, *error["loc"])
    if error["type"] in ("extra_forbidden", "invalid_key"):
        message, remedy = "Unknown key.", suggest_closest_match(str(keys[-1]), _list_valid_keys(error["loc"][:-1]))
    elif error["type"] == "missing" and isinstance(keys[-1], int):
        message, remedy = "This needs two names.", "Give them as [START, END]."
    elif error["type"] in ("union_tag_not_found", "union_tag_invalid"):
        message = "The prior names no `family` that fits here."
        remedy = f"Write it as in {{family: normal, mean: 0, sd: 1}}. {SEE_MANUAL}"
    elif error["type"] == "missing":
        message, remedy = "This is required.", f"Add it. {SEE_MANUAL}"
    elif error["type"] == "value_error":
        message, remedy = str(error["ctx"]["error"]), SEE_MANUAL
    elif error["type"] in ("model_type", "dict_type", "model_attributes_type"):
        expected_keys = ", ".join(list(dict.fromkeys(_list_valid_keys(error["loc"])))[:8])
        message = f"Expected keys with values, as in {{key: value}}, not {error['input']!r}."
        remedy = (f"Its keys include {expected_keys}. " if expected_keys else "") + SEE_MANUAL
    else:
        message, remedy = f"{error['msg']}, not {error['input']!r}.", SEE_MANUAL
    name = ".".join(key for key in keys if isinstance(key, str) and not key.startswith("("))
    return Problem(CONFIG_FILE, _find_line(root, keys), name or None, message, remedy)


def _list_section_types(annotation: Any) -> list[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [section for part in get_args(annotation) for section in _list_section_types(part)]


def _list_valid_keys(keys: KeyPath) -> list[str]:
    sections: list[type[BaseModel]] = [Config]
    for key in keys:
        fields = [section.model_fields[str(key)] for section in sections if key in section.model_fields]
        sections = (
            [section for field in fields for section in _list_section_types(field.annotation)] if fields else sections
        )
    return [field.alias or name for section in sections for name, field in section.model_fields.items()]


def _find_line(node: yaml.Node, keys: KeyPath) -> int | None:
    line = None
    for key in keys:
        if isinstance(node, yaml.SequenceNode) and isinstance(key, int) and key < len(node.value):
            node = node.value[key]
            line = node.start_mark.line + 1
        elif isinstance(node, yaml.MappingNode):
            for name, value in node.value:
                if name.value == key:
                    node, line = value, name.start_mark.line + 1
    return line
