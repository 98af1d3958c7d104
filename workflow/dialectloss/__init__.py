"""Did settlements that grew lose more of their dialect, and does that answer survive scrutiny?

The names below are the Python interface, which docs/python.md describes. They are imported when first used, so that
a command which needs no scientific library loads none.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dialectloss.api.arguments import NoResultError as NoResultError
    from dialectloss.api.commands import plan as plan
    from dialectloss.api.commands import run as run
    from dialectloss.api.fitting import check as check
    from dialectloss.api.fitting import fit as fit
    from dialectloss.api.results import open_comparison as open_comparison
    from dialectloss.api.results import open_results as open_results
    from dialectloss.api.studies import make_config as make_config
    from dialectloss.api.studies import make_study as make_study
    from dialectloss.api.studies import read_study as read_study
    from dialectloss.config import load_config as load_config
    from dialectloss.core.errors import InputError as InputError
    from dialectloss.core.exit_status import CannotRunError as CannotRunError

_MODULE_BY_NAME = {
    "CannotRunError": "core.exit_status",
    "InputError": "core.errors",
    "NoResultError": "api.arguments",
    "check": "api.fitting",
    "fit": "api.fitting",
    "load_config": "config",
    "make_config": "api.studies",
    "make_study": "api.studies",
    "open_comparison": "api.results",
    "open_results": "api.results",
    "plan": "api.commands",
    "read_study": "api.studies",
    "run": "api.commands",
}
__all__ = list(_MODULE_BY_NAME)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module 'dialectloss' has no attribute {name!r}")
    return getattr(import_module(f"dialectloss.{_MODULE_BY_NAME[name]}"), name)


def __dir__() -> list[str]:
    return __all__
