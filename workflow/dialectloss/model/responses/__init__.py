"""The responses that a model can describe."""
