"""The steps. Each is a function that reads its inputs from a StepContext and returns the contents of its files.

A step's fingerprint covers the modules that its own module imports, so this file imports none.
"""
