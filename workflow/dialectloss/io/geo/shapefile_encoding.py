"""The text encoding of a shapefile's attribute table."""

import codecs
import re

import geopandas as gpd
import pandas as pd

from dialectloss.io.tabular.encoding import detect_encoding


def parse_code_page(declaration: str) -> str | None:
    """Return the Python codec for `declaration`, the text of a .cpg file, or None if it names no known encoding."""
    name = re.sub(r"^(ansi|oem|windows|cp)[-_ ]*(?=\d)", "", declaration.strip("\ufeff\0 \t\r\n").lower())
    if name.isdecimal():
        name = f"iso8859-{name[4:]}" if name.startswith("8859") else f"cp{name}"
    try:
        codec = codecs.lookup(name).name
        b"a".decode(codec, "ignore")  # raises LookupError for a codec that is no text encoding
    except LookupError, ValueError:
        return None
    # Files that declare Shift JIS are CP932, whose additional characters, such as 髙, would otherwise be dropped.
    return "cp932" if codec == "shift_jis" else codec


def decode_fields(frame: gpd.GeoDataFrame, encoding: str | None) -> gpd.GeoDataFrame:
    """Decode the field names and text of `frame`, which GDAL read as Latin-1, from `encoding` or a detected one."""
    fields = [name for name in frame.columns if pd.api.types.infer_dtype(frame[name]) == "string"]
    texts = {*frame.columns, *(text for name in fields for text in frame[name].dropna().unique())}
    try:
        encoding = detect_encoding("\n".join(sorted(texts)).encode("latin-1"), encoding)
    except UnicodeEncodeError:  # GDAL has already decoded it, by the code page in the .dbf header
        return frame
    # A fixed field width may have truncated a multibyte character.
    decoded = {text: text.encode("latin-1").decode(encoding, "ignore") for text in texts}
    return frame.assign(**{name: frame[name].map(decoded) for name in fields}).rename(columns=decoded)
