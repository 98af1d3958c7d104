"""The columns and rows that survey and statistics tools add to their exports."""

import re

import numpy as np

from dialectloss.io.tabular.cells import normalize_header, normalize_label, parse_boolean
from dialectloss.io.tabular.raw_table import RawTable

# Each tool's own columns, with the number of them that identifies the tool. Fewer could be words by chance.
TOOL_COLUMNS = {
    "Qualtrics": (
        3,
        "StartDate, EndDate, Status, IPAddress, Progress, Duration (in seconds), Finished, RecordedDate, ResponseId, "
        "RecipientLastName, RecipientFirstName, RecipientEmail, ExternalReference, LocationLatitude, "
        "LocationLongitude, DistributionChannel, UserLanguage, Q_RecaptchaScore, ResponseSet, Name, "
        "ExternalDataReference, EmailAddress, LocationAccuracy",
    ),
    "SurveyMonkey": (
        3,
        "Respondent ID, Collector ID, Start Date, End Date, date_created, date_modified, IP Address, Email Address, "
        "First Name, Last Name, Custom Data 1, custom_1",
    ),
    "Google Forms": (1, "Timestamp, タイムスタンプ, Zeitstempel, Horodateur, Marca temporal"),
    "Microsoft Forms": (
        3,
        "ID, Start time, Completion time, Email, Name, Last modified time, Total points, "
        "開始時刻, 完了時刻, メール, 名前",
    ),
    "LimeSurvey": (
        3,
        "id, submitdate, lastpage, startlanguage, seed, token, startdate, datestamp, ipaddr, refurl, interviewtime, "
        "Response ID, Date submitted, Last page, Start language, Date started, Date last action, Total time",
    ),
    "ODK": (
        3,
        "start, end, today, deviceid, username, instanceID, instanceName, SubmissionDate, KEY, SubmitterID, "
        "SubmitterName, AttachmentsPresent, AttachmentsExpected, Status, ReviewState, Edits, FormVersion, _uuid, "
        "_submission_time",
    ),
    "SoSci Survey": (
        4,
        "CASE, SERIAL, REF, QUESTNNR, MODE, STARTED, LASTDATA, FINISHED, Q_VIEWER, LASTPAGE, MAXPAGE, MISSING, "
        "MISSREL, MAILSENT, TIME_SUM, TIME_RSI, DEG_TIME, STATUS",
    ),
}
GOOGLE_FORMS_COLUMNS = "Email Address, Username, Score, Total score, メールアドレス, ユーザー名, スコア"
# Names that identify themselves: those of KoboToolbox, ODK, Qualtrics, REDCap, SPSS, Stata, R and pandas.
GENERATED_NAME = re.compile(
    r"_(id|uuid|index|status|notes|tags|merge|fillin|est_\w+|parent_\w+|submi\w+|validation_status|_version__)|(.+[/-])?meta[/-].+"
    r"|Q_(Relevant|Duplicate|Ballot|Straight|Total|Unanswered).*|redcap_.+|.+_(complete|timestamp)|Complete\?"
    r"|filter_[$.]|Primary(Last|First)|(last ?page)|(X?\.\.\.\d+)|Unnamed: \d+|row\.?names",
    re.IGNORECASE,
)
# The values by which a tool marks a row as not a real response, by normalized column name.
PREVIEW_STATUSES = {
    "survey preview",
    "survey test",
    "spam",
    "preview spam",
    "アンケートのプレビュー",
    "umfragevorschau",
}
TEST_ROW_MARKERS = {
    "status": PREVIEW_STATUSES,
    "distributionchannel": {"preview", "test"},
    "reviewstate": {"rejected"},
    "validationstatus": {"not approved", "validation_status_not_approved"},
}
QUALTRICS_STATUS_CODES = {"1", "2", "8", "9", "12", "17"}


def _parse_names(names: str) -> set[str]:
    return set(map(normalize_header, names.split(",")))


def _get_column_keys(table: RawTable) -> dict[str, set[str]]:
    """Return each column's normalized names by title: without any group, and the aliases of a title such as V7."""
    return {
        title: set(
            map(normalize_header, [title.rpartition("/")[2], *(aliases if re.fullmatch(r"V\d+", title) else ())])
        )
        for title, aliases in zip(table.header, table.aliases, strict=True)
        if title
    }


def find_tool_columns(table: RawTable) -> list[str]:
    """Return the titles of the columns of `table` in which a survey or statistics tool keeps its own records."""
    column_keys = _get_column_keys(table)
    tool_keys: set[str] = set()
    for tool, (min_count, names) in TOOL_COLUMNS.items():
        keys = _parse_names(names) - {"id"}
        indices = [table.find_columns(title)[0] for title in column_keys if column_keys[title] & keys]
        # Words such as start, end and today must not pass for a tool's columns, so some cell must not be an answer.
        texts = table.texts[np.unique(table.codes[:, indices])] if len(indices) >= min_count else ()
        if any(parse_boolean(text) is None and not table.is_missing(text) for text in texts):
            tool_keys |= _parse_names(names) | (_parse_names(GOOGLE_FORMS_COLUMNS) if tool == "Google Forms" else set())
    return [title for title, keys in column_keys.items() if keys & tool_keys or _is_generated(title)]


def _is_generated(title: str) -> bool:
    return any(GENERATED_NAME.fullmatch(name) for name in (title, title.rpartition("/")[2]))


def find_test_rows(table: RawTable) -> np.ndarray:
    """Return a mask of the rows that the survey tool marks as previews, tests, spam or rejected."""
    column_keys = _get_column_keys(table)
    has_response_id = any("responseid" in keys for keys in column_keys.values())
    mask = np.zeros(len(table), bool)
    for title, keys in column_keys.items():
        for key in keys & TEST_ROW_MARKERS.keys() if len(table.find_columns(title)) == 1 else ():
            markers = TEST_ROW_MARKERS[key] | (QUALTRICS_STATUS_CODES if key == "status" and has_response_id else set())
            codes = table.codes[:, table.find_columns(title)[0]]
            mask |= np.isin(codes, [code for code in np.unique(codes) if normalize_label(table.texts[code]) in markers])
    return mask
