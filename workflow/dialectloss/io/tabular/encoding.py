"""Detection of a file's text encoding."""

import io
import re
from itertools import islice

import chardet

from dialectloss.io.tabular.cells import ParseError

# Without prior odds, the detector reads a few names in EUC-JP as GB18030, and a few in CP1252 as CP1250.
PRIOR_ODDS = {"utf-8": 1, "utf-8-sig": 1, "utf-16": 1, "cp932": 3, "euc_jis_2004": 3, "cp1252": 3}
PRIOR_ODDS |= {"cp1250": 1, "cp1251": 1, "gb18030": 1, "cp949": 1}
ENCODING_REMEDY = "Save it as UTF-8, or give its `encoding` in the config."


def detect_encoding(data: bytes, configured: str | None) -> str:
    """Return `configured` if it is set, and otherwise the codec name detected from the non-ASCII cells of `data`."""
    lines = islice((line for line in io.BytesIO(data) if not line.isascii()), 1000)
    cells = dict.fromkeys(cell for line in lines for cell in re.split(rb"[,;\t\r\n]", line) if not cell.isascii())
    if configured or not cells:
        return configured or "utf-8"
    results = chardet.detect_all(
        b" ".join(cells), ignore_threshold=True, compat_names=False, include_encodings=PRIOR_ODDS
    )
    best = max(results, key=lambda result: result["confidence"] * PRIOR_ODDS.get(str(result["encoding"]), 0))
    if best["encoding"] is None:
        raise ParseError("This is not text in an encoding that can be recognised.", ENCODING_REMEDY)
    return best["encoding"]
