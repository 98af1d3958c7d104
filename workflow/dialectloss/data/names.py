"""The namespace of derived columns, and the names that keep users' columns outside it."""

from collections.abc import Collection, Mapping

# Every name that the package gives to a column, a set of columns or a parameter. A formula resolves these names from
# derived data only, and all other names from users' columns only, so a new derived name must be added here.
DERIVED_NAMES = frozenset(
    {
        # Columns of Study.units.
        *("name", "district", "loss", "diversity", "excluded", "start", "end", "x", "y"),
        *("exposure", "exposure_raw", "n_old", "n_young", "log_n_old", "log_n_young", "log_size", "old_rate"),
        # Columns of a response's rows.
        *("unit", "respondent", "speaker", "household", "word", "lineage", "used", "asked", "weight"),
        *("young", "cohort", "birth_year", "exposure_half"),
        *("birth_in_generation", "blank_share", "word_mix", "word_list_mix", "word_spread"),
        *("sampling_error", "unit_generation", "speaker_unit", "group_size"),
        # Sets of columns.
        *("sizes", "covariates", "respondent_covariates", "word_columns"),
        # Parameters.
        *("intercept", "phi", "cut_none", "cut_all"),
    }
)


def assign_term_names(
    columns: Mapping[str, Collection[str]], taken: Collection[str] = (), suffix: str = "_covariate"
) -> dict[str, str]:
    """Give each of a user's columns a name for formulas and tables that nothing else has.

    Parameters
    ----------
    columns
        For each column, the endings of the design columns that it expands to: `[""]` for a numeric column, and
        `["[b]", "[c]"]` for a factor's dummy variables.
    taken
        Names in use, in addition to DERIVED_NAMES.
    suffix
        Appended to a column's name until neither it nor any of its design columns collides with another name.

    Returns
    -------
    dict
        The term name of each column. Columns that collide with nothing keep their names.
    """
    reserved, term_names = {*DERIVED_NAMES, *taken}, {}
    for column in sorted(columns, key=lambda column: column in reserved):
        name = column
        while not reserved.isdisjoint(expanded := {name, *(name + ending for ending in columns[column])}):
            name += suffix
        reserved |= expanded
        term_names[column] = name
    return {column: term_names[column] for column in columns}
