"""The options of `bundle` and `verify`. The command line imports this module, so it imports no scientific library."""

from enum import StrEnum


class Audience(StrEnum):
    PUBLIC = "public"
    REVIEWER = "reviewer"


class RefitScope(StrEnum):
    NONE = "none"
    MODELS = "models"
    ALL = "all"
