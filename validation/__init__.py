"""Simulation studies of the method itself. docs/validation.md has their commands and results."""

import os

from dialectloss.pipeline.processes import SINGLE_THREAD_ENVIRONMENT

os.environ.update(SINGLE_THREAD_ENVIRONMENT)
