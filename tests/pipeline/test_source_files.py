from importlib import import_module

import grimp

from dialectloss.checks.registry import CHECKS
from dialectloss.pipeline.schedule import STEP_TYPES
from dialectloss.pipeline.source_files import hash_source_files
from dialectloss.pipeline.worker import PRELOADED_MODULES


def test_hash_source_files_covers_import_graph_of_every_step():
    graph = grimp.build_graph("dialectloss", cache_dir=None)
    for module in [*(step.module for step in STEP_TYPES.values()), *(check.module for check in CHECKS.values())]:
        stems = (name.removesuffix(".py").removesuffix("/__init__") for name in hash_source_files(module))
        covered = {f"dialectloss.{stem.replace('/', '.')}" for stem in stems}
        assert {module, *graph.find_upstream_modules(module)} - covered == set()


def test_modules_and_functions_named_by_strings_exist():
    assert all(import_module(module) for module in PRELOADED_MODULES)
    assert all(callable(getattr(import_module(step.module), step.function)) for step in STEP_TYPES.values())
