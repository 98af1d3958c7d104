"""Checks of model fit, priors and power."""
