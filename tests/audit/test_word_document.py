import io
import re
import zipfile

import pytest

from dialectloss.audit.word_document import read_word_document


def test_read_word_document_rejects_other_content():
    with pytest.raises(ValueError, match="not a Word file"):
        read_word_document(b"text")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("part", "pattern", "replacement", "expected"),
    [
        ("word/document.xml", rb"(\d[a-z ]* points \(95% interval)", rb"9\1", "where the tables give"),
        ("word/document.xml", rb"(<w:t>[^<]*\d\.\d)(</w:t></w:r></w:p></w:tc>)", rb"\g<1>9\2", "where the tables give"),
        ("word/document.xml", rb"<w:r>(<w:t>The data)", rb"<w:r><w:rPr><w:vanish/></w:rPr>\1", "formatting"),
        ("word/header1.xml", rb"Simulated data", b"Survey data", "where the tables give"),
        ("word/media/image1.png", rb"IEND", b"IENX", "picture that is not in figures/"),
    ],
)
def test_verify_detects_edited_manuscript(unpack_bundle, find_differences, part, pattern, replacement, expected):
    forgery = unpack_bundle("tiny")
    path = forgery.wave / "paper/manuscript.docx"
    with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as source, zipfile.ZipFile(path, "w") as target:
        assert re.search(pattern, source.read(part))
        for name in source.namelist():
            content = source.read(name)
            target.writestr(name, re.sub(pattern, replacement, content, count=1) if name == part else content)
    assert re.fullmatch(f"paper/manuscript.docx: .*{expected}.*", find_differences(forgery.pack()).strip())
