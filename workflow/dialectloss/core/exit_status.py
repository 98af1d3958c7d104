"""Exit statuses of the commands."""

FAILED = 1
BAD_INPUT = 2
FAILED_GATE = 3
VERIFICATION_MISMATCH = 4
HEADLINE_UNCHECKED = 5
INTERRUPTED = 130

DISK_FULL_MESSAGE = "The disk is full. Free some space and give the same command again: finished steps are kept."


class CannotRunError(RuntimeError):
    """A failure caused by the environment, not by the config or the data. The message includes the remedy."""
