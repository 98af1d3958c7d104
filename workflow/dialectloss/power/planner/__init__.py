"""Sample size planning for the next wave."""
