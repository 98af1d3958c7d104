"""The Python interface, which docs/python.md describes."""
