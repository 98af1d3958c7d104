"""Size limits of a survey. Reading stops with an error as soon as one is exceeded."""

MAX_UNITS = 20_000
MAX_ANSWERS = 50_000_000
MAX_UNIT_WORDS = 20_000_000
MAX_FILE_BYTES = 1_000_000_000
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
MAX_WORKBOOK_BYTES = 150_000_000
# A wide table with MAX_ANSWERS answers also has columns that describe its respondents.
MAX_WIDE_CELLS = MAX_ANSWERS * 6 // 5
# In a long table, each answer's row also has its respondent, its word and a few traits.
MAX_LONG_CELLS = MAX_ANSWERS * 8

REMEDY = "Split the survey into regions, or leave out what the analysis does not use."


class RowLimitError(Exception):
    """One part of a table exceeded the remaining row budget. `read_table` reports the limit of the whole table."""
