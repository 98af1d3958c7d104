"""Assigns a role to each file and sheet of a wave, and drafts the whole config."""

from collections import defaultdict
from pathlib import Path

from dialectloss.config.load import build_config
from dialectloss.config.root import SHAPEFILE_SIDECARS
from dialectloss.core.errors import InputError, Problem, ValidationReport, format_list
from dialectloss.core.paths import CONFIG_FORMAT
from dialectloss.data.prepare import prepare_study
from dialectloss.draft.answers import BLANK_QUESTION, find_word_columns
from dialectloss.draft.document import Asker, Draft
from dialectloss.draft.generations import draft_generations, find_age_columns, holds_years
from dialectloss.draft.geography import draft_boundaries, draft_neighbours, read_map_fields
from dialectloss.draft.observations import Observations, draft_observations
from dialectloss.draft.profiles import Column, Table, find_foreign_key, read_tables, stack_tables
from dialectloss.draft.questions import create_single_choice
from dialectloss.draft.units import draft_units
from dialectloss.io.geo.map_files import ARCHIVE_SUFFIXES, READERS
from dialectloss.io.tabular.cells import ParseError

PARTS_DIRECTORY = "answers"  # for several files that make up the table of answers
PENDING_SECTION = "pending"  # holds questions that precede the choice between `responses` and `counts`


def draft_config(directory: Path, wave: str, asker: Asker) -> tuple[Draft, list[Problem]]:
    """Draft a config for the files in `directory`.

    Parameters
    ----------
    directory
        A copy of the files. Several that make up one table of answers are moved to a subdirectory.
    wave
        The name of the wave.
    asker
        Called with each question that the files do not settle.

    Returns
    -------
    tuple
        The draft, and the problems that reading the files with it gives, under provisional answers to open questions.

    Raises
    ------
    InputError
        If no file holds a readable table.
    """
    draft = Draft(asker)
    draft.set_value("format", CONFIG_FORMAT)
    draft.set_value("title", "A dialect survey", "The report's title. For a report in Japanese, add `language: ja`.")
    draft.set_value("waves", [wave], "The folder of data_raw/ that holds the files.")
    tables, maps, unreadable = _read_files(directory)
    if not tables:
        no_table = Problem(None, None, None, "None of the files holds a table.", "Give the file of answers too.")
        raise InputError(unreadable or [no_table])

    # Each step removes the tables that it has given a role.
    unit_ids = _draft_given_loss(draft, tables) or _draft_survey(draft, tables, directory)
    if maps and unit_ids and (areas := draft_boundaries(draft, maps, unit_ids, tables)):
        tables.remove(areas)
    if neighbours := draft_neighbours(draft, unit_ids, tables):
        tables.remove(neighbours)
    for unused in (*tables, *(() if unit_ids else maps)):
        draft.findings.append(f"{unused}: NOT USED, since it matches nothing in the other files.")
    draft.findings += [f"{problem.file}: NOT USED. {problem.message} {problem.remedy}" for problem in unreadable]
    return draft, _refine(draft, directory)


def _read_files(directory: Path) -> tuple[list[Table], dict[str, dict[str, set[str]]], list[Problem]]:
    """Return the tables, the fields of each map, and a problem for each file that is neither."""
    tables, maps, unreadable = [], {}, []
    for path in sorted(directory.iterdir()):
        report, suffix = ValidationReport(), path.suffix.lower()
        if suffix in (*READERS, *ARCHIVE_SUFFIXES):
            try:
                maps[path.name] = read_map_fields(directory, path.name)
            except ParseError as error:
                unreadable.append(Problem(path.name, None, None, str(error), error.remedy))
        elif suffix not in SHAPEFILE_SIDECARS:
            tables += (file_tables := read_tables(directory, path.name, report))
            if not file_tables:
                unreadable += report.problems[:1] or [Problem(path.name, None, None, "It holds no table.", "")]
    return tables, maps, unreadable


def _draft_given_loss(draft: Draft, tables: list[Table]) -> set[str]:
    """If no table has ages and one has a column of losses, draft that as the units, and return their ids."""
    if any(map(find_age_columns, tables)):
        return set()
    for table in tables:
        loss = table.find_column("loss", lambda column: column.is_numeric and not column.is_boolean)
        if loss and (
            key := next((column for column in table.columns if column.is_unique and column is not loss), None)
        ):
            draft_units(draft, table, key, loss)
            tables.remove(table)
            return key.keys
    return set()


def _draft_survey(draft: Draft, tables: list[Table], directory: Path) -> set[str]:
    """Draft the answers with their words, generations and units, and return the ids of the units."""
    people = _select_people_table(draft, tables, directory)
    age_columns = find_age_columns(people) or _ask_age_column(draft, people)
    traits = [
        column
        for column in people.columns
        if column not in age_columns.values() and not column.is_boolean and len(column.keys) > 1
    ]
    answers, person_id, speaker_id = _find_answers_table(people, traits, tables)
    traits = [column for column in traits if column is not person_id and column.title not in people.tool_titles]
    units, unit, unit_key = _find_units_table(traits, tables)
    unit = unit or people.find_column("unit", lambda column: column in traits and not column.is_unique)
    person_id = person_id or people.find_column("id", lambda column: column in traits, [unit])

    person_columns = {key: column for key, column in {"id": person_id, "unit": unit}.items() if column} | age_columns
    if words := draft_observations(draft, Observations(answers, people, person_columns, speaker_id), tables):
        tables.remove(words)
    section = "counts" if draft.get_value("counts.file") else "responses"
    was_sheet_asked = f"{PENDING_SECTION}.sheet" in draft.entries
    for key in [key for key in draft.entries if key.startswith(PENDING_SECTION)]:
        if (entry := draft.entries.pop(key)).question:
            draft.entries[key.replace(PENDING_SECTION, section)] = entry
    if any(table.file == answers.file for table in tables) and not was_sheet_asked and len(answers.sheets) == 1:
        # Naming the sheet would switch off the reader's test of whether an unused sheet continues it.
        draft.set_value(f"{section}.sheet", None, f"To read the sheet {answers.sheets[0]} alone, name it as `sheet`.")
    if speaker_id:
        draft.findings.append(f"{people}: the speakers ({len(people):,} rows).")
    if units and unit_key:
        draft_units(draft, units, unit_key)
    draft_generations(draft, age_columns, has_exposure=bool(draft.get_value("exposure")))
    return (unit_key or unit).keys if unit else set()


def _select_people_table(draft: Draft, tables: list[Table], directory: Path) -> Table:
    """Remove from `tables` and return the largest that gives ages, stacked with its other parts, if any."""
    groups = defaultdict(list)
    for table in [table for table in tables if find_age_columns(table)] or tables:
        groups[table.file if table.sheets else "", frozenset(column.title for column in table.columns)].append(table)
    parts = max(groups.values(), key=lambda group: sum(len(table) * len(table.columns) for table in group))
    unit_columns = [table.find_column("unit", lambda column: not column.is_boolean) for table in parts]
    unit_keys = [key for column in unit_columns if column for key in column.keys]
    # Parts that share a place may be drafts or other years of one table.
    if len(parts) > 1 and len(set(unit_keys)) < len(unit_keys):
        text = f"These tables have the same columns and places: {format_list(parts)}. Which one is this wave's?"
        key = "sheet" if parts[0].sheets else "file"
        question = create_single_choice(text, {str(part): part.location[key] for part in parts})
        answer = draft.ask(f"{PENDING_SECTION}.{key}", question)
        parts = [part for part in parts if part.location[key] == answer]
    tables[:] = [table for table in tables if table not in parts]
    if len(parts) == 1:
        return parts[0]
    file = parts[0].file
    if not parts[0].sheets:
        (directory / PARTS_DIRECTORY).mkdir()
        for part in parts:
            (directory / part.file).move_into(directory / PARTS_DIRECTORY)
        file = f"{PARTS_DIRECTORY}/*"
    return stack_tables(parts, file, None if any(unit_columns) else "place")


def _ask_age_column(draft: Draft, table: Table) -> dict[str, Column]:
    columns = {column.title: column for column in table.columns if column.keys and not column.is_boolean}
    columns = dict(sorted(columns.items(), key=lambda item: len(item[1].keys)))
    columns = columns or {column.title: column for column in table.columns}
    text = f"Which column of {table} gives each person's generation, age or year of birth?"
    key = f"{PENDING_SECTION}.generation"
    column = columns[draft.ask(key, create_single_choice(text, {title: title for title in columns}))]
    is_birth_year = holds_years(column) and len(column.keys) > 3 and key not in draft.open_questions
    return {"birth_year" if is_birth_year else "generation": column}


def _find_answers_table(
    people: Table, traits: list[Column], tables: list[Table]
) -> tuple[Table, Column | None, Column | None]:
    """Return the table of answers and, if it is not `people`, the id columns that link `people` and it."""

    def has_answers(table: Table) -> bool:
        if word := table.find_column("word", lambda column: not column.is_boolean):
            return len(word.keys) < len(table) / 2  # a list of words has a row for each
        return len(find_word_columns(table, [])) > 2

    ids = [column for column in traits if column.is_unique]
    for table in [] if has_answers(people) else tables:
        if has_answers(table) and (link := find_foreign_key(table.columns, ids)):
            tables.remove(table)
            return table, link[1], link[0]
    return people, None, None


def _find_units_table(traits: list[Column], tables: list[Table]) -> tuple[Table | None, Column | None, Column | None]:
    """Return the table of units, the one of `traits` that refers to it, and its id column."""
    columns = [column for column in traits if not (column.is_unique or column.has_role_name("word"))]
    links = []
    for table in tables:
        if link := find_foreign_key(columns, (column for column in table.columns if column.is_unique)):
            # A table of areas or neighbours may also have one row per unit, but has no measurements.
            has_populations = table.find_column("population") is not None
            links.append(((has_populations, link[0].has_role_name("unit"), len(table.columns)), table, *link))
    if not links:
        return None, None, None
    _, table, unit, key = max(links, key=lambda link: link[0])
    tables.remove(table)
    return table, unit, key


def _refine(draft: Draft, directory: Path) -> list[Problem]:
    """Read the files with `draft`, settle what only that reveals, and return the remaining problems."""
    try:
        prepare_study(build_config(draft.build_settings()), directory)
    except InputError as error:
        for problem in error.problems:
            if "`responses.blank" in f"{problem.message} {problem.remedy}" and not draft.get_value("responses.blank"):
                draft.ask("responses.blank", BLANK_QUESTION)
                return _refine(draft, directory)
            if "names no coordinate system" in problem.message and not draft.get_value("boundaries.crs"):
                comment = "The map names no coordinate system. This one is for degrees; if it is in metres, change it."
                draft.set_value("boundaries.crs", "EPSG:4326", comment)
                return _refine(draft, directory)
            if problem.column == "adjust_for_sample_size" and draft.get_value(problem.column) is None:
                comment = "The effect of sample size cannot be told apart from the exposure's in these places."
                draft.set_value("adjust_for_sample_size", False, comment)
                return _refine(draft, directory)
        return error.problems
    return []
