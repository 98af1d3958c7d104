"""The step that builds a wave's Study from the copies of its raw files."""

import json

from dialectloss.core.errors import InputError
from dialectloss.data.prepare import prepare_study
from dialectloss.pipeline.steps.context import StepContext
from dialectloss.storage.artifact_store import ArtifactStore, FileContents
from dialectloss.storage.study import serialize_study


def prepare_wave(context: StepContext) -> FileContents:
    paths, config, store = context.paths, context.config, ArtifactStore(context.paths)
    # A user's file in input/ could match a pattern such as villages/*.csv.
    store.quarantine_untracked_files(config.list_raw_files(paths.input))
    try:
        study = prepare_study(config, paths.input, config.formula_columns)
    except InputError:
        if not all(file.is_file() for file in config.list_raw_files(paths.raw_directory)):
            # Only data_raw/ has the file that a mistyped name was meant for, which the message suggests.
            prepare_study(config, paths.raw_directory, config.formula_columns)
        raise
    for name in context.stored.input_checksums:
        store.verify_file(paths.input / name)
    notices = json.dumps([notice.text for notice in study.notices]).encode()
    return {paths.notices: notices, paths.study: serialize_study(study)}
