"""Comparison of a submitted Word file, which is untrusted, with the one that the tables give."""

import io
import re
import zipfile
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from xml.etree import ElementTree

from dialectloss.io.limits import MAX_FILE_BYTES

WORD_NAMESPACE = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
TEXT_PART = re.compile(r"word/(document|header\d*|footer\d*|footnotes|endnotes|comments)\.xml")


@dataclass(frozen=True)
class WordContent:
    """What a reader sees in a Word file.

    Attributes
    ----------
    text
        A line for each paragraph, including those in tables and headers.
    markup
        The XML of the parts that have text, without their pictures.
    pictures
        The content of each embedded picture.
    """

    text: str
    markup: bytes
    pictures: list[bytes]


def read_word_document(content: bytes) -> WordContent:
    """Read the docx `content`. Raise ValueError if it is malformed or too large."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
                raise ValueError("the Word file is too large")
            names = sorted(archive.namelist())
            parts = [ElementTree.fromstring(archive.read(name)) for name in names if TEXT_PART.fullmatch(name)]
            pictures = [archive.read(name) for name in names if name.startswith("word/media/")]
    except (zipfile.BadZipFile, ElementTree.ParseError) as error:
        raise ValueError("it is not a Word file") from error
    lines = ["".join(paragraph.itertext()) for part in parts for paragraph in part.iter(f"{WORD_NAMESPACE}p")]
    for run in [run for part in parts for run in part.iter(f"{WORD_NAMESPACE}r")]:
        for drawing in run.findall(f"{WORD_NAMESPACE}drawing"):
            run.remove(drawing)
    return WordContent("\n".join(map(str.strip, lines)), b"".join(map(ElementTree.tostring, parts)), pictures)


def diff_word_layout(actual: WordContent, expected: WordContent, figures: Collection[bytes]) -> Iterator[str]:
    """Describe how `actual` differs from `expected` apart from its text. Each picture must be one of `figures`."""
    if actual.text == expected.text and actual.markup != expected.markup:
        yield "its formatting was changed, which can hide text"
    if any(picture not in figures for picture in actual.pictures):
        yield "it has a picture that is not in figures/"
