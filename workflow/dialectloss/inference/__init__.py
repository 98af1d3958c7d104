"""Posterior inference and convergence diagnostics."""
