"""Respondents, answers, counts, words and units."""
