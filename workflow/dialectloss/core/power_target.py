"""A survey is large enough if it detects this slope with this power. They are also the defaults of `plan`."""

REFERENCE_EFFECT = 0.3  # in logits per sd of exposure
TARGET_POWER = 0.8
