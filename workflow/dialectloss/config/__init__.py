"""The schema and loader of config/config.yaml. The Snakefile imports it, so it needs only pydantic and yaml."""

from dialectloss.config.load import check_config, load_config
from dialectloss.config.root import Config

__all__ = ["Config", "check_config", "load_config"]
