"""The reasons for which a model or a check does not apply to a survey."""


class NotApplicableError(Exception):
    """The survey lacks an input of a model or check. The argument is a key of SKIP_REASONS."""


SKIP_REASONS = {
    "switched_off": "It is switched off in the config.",
    "no_exposure": "The survey has no exposure, or too few units that differ in it.",
    "no_places": "The survey has only one unit.",
    "no_ages": "No birth years or ages are known, or they are all the same.",
    "no_generations": "No word was asked of both the old and the young in any unit.",
    "no_speakers": "It needs the tokens of a few speakers in a few places. Other surveys are pooled.",
    "no_word_columns": "The table of words has no lineages or other columns in which the words differ.",
    "no_covariates": "The config names no covariates.",
    "no_map": "The survey has no boundaries, coordinates or list of neighbours.",
    "few_neighbours": "Fewer than four units have a neighbour.",
    "no_counts": "The loss is given, so there are no counts of words used.",
    "no_respondents": "It needs each respondent's answers.",
    "no_words": "It needs counts for each word.",
    "no_lineages": "The words are not assigned to two or more lineages.",
    "no_concepts": "The words are not grouped into concepts.",
    "no_districts": "There are fewer than three districts.",
    "no_sizes": "The units' sample sizes are not known.",
    "no_birth_years": "Generations are not defined by birth year.",
    "no_subsets": "The config names no subsets of respondents.",
    "nothing_to_restore": "The config leaves out no unit or person, or those that it leaves out cannot be read.",
    "nothing_to_merge": "Every unit has enough old respondents.",
    "too_few_units": "Fewer than three units, or only one value of the exposure, remain.",
    "few_between_ends": "Too few losses lie between none and all to inform a slope.",
    "young_all_alike": "The young use every word everywhere, or none anywhere, so nothing can inform a slope.",
    "no_column": "The survey has no such column.",
    "no_district_column": "The units have no districts.",
    "no_households": "The respondents have no households.",
    "no_birth_year_column": "No birth years are known, or none differ within a generation.",
    "no_blanks": "No respondent left more words blank than another.",
    "no_totals": "The rows are not totals over people who each gave several answers.",
    "no_straightlining": "No respondent gave one answer to ten or more words throughout.",
    "no_approximation": "The model's family has no Laplace approximation, by which the units are ranked.",
    "same_words": "Everyone answered about the same words.",
    "no_respondent_covariates": "The config names no covariates of respondents.",
    "term_unfit": "A term of its formula cannot be made from these rows, as when a spline has too few distinct values.",
    "not_the_lead": "The covariate model makes this adjustment when base leads.",
    "too_few_models": "Fewer than two of the models to compare were fitted.",
    "model_failed": "The model that it starts from failed its gate.",
}
