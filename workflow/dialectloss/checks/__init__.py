"""Robustness checks. `registry` declares each one, and a module of the same name runs it."""
