"""Timings beside other software, and at several sizes. docs/speed.md has their commands and results."""

import os

from dialectloss.pipeline.processes import SINGLE_THREAD_ENVIRONMENT

os.environ.update(SINGLE_THREAD_ENVIRONMENT)
