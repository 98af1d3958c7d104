"""A results directory's config.yaml: the config with every default filled in."""

from pathlib import Path

import yaml

from dialectloss.config import Config
from dialectloss.config.parse import parse_config


def serialize_config(config: Config) -> bytes:
    settings = config.model_dump(mode="json", by_alias=True)
    return yaml.safe_dump(settings, sort_keys=False, allow_unicode=True, encoding="utf-8")


def read_resolved_config(path: Path) -> Config:
    return Config.model_validate(parse_config(path.read_bytes()))
