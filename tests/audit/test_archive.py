import stat
import zipfile

import pytest

from dialectloss.audit import archive
from dialectloss.audit.submission import open_submission
from dialectloss.core.errors import InputError


def write_zip(path, *entries):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as zip_file:
        for name, content in entries:
            zip_file.writestr(name, content)
    return path


@pytest.mark.parametrize("name", ["../beside", "a/../../beside", "{}/beside", "..\\beside"])
def test_open_submission_rejects_path_traversal_before_writing(tmp_path, name):
    source = write_zip(tmp_path / "b.zip", ("first", "x"), (name.format(tmp_path), "x"))
    with pytest.raises(InputError, match="outside the bundle"):
        open_submission(source, tmp_path / "opened")
    assert {path.name for path in tmp_path.rglob("*")} == {"b.zip", "opened"}


def test_open_submission_rejects_symbolic_links(tmp_path):
    link = zipfile.ZipInfo("results")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    with pytest.raises(InputError, match="is a link"):
        open_submission(write_zip(tmp_path / "b.zip", (link, str(tmp_path))), tmp_path / "one")
    (directory := tmp_path / "unpacked").mkdir()
    (directory / "manifest.json").symlink_to(tmp_path / "b.zip")
    with pytest.raises(InputError, match="is a link"):
        open_submission(directory, tmp_path / "two")


def test_open_submission_rejects_an_oversized_archive(tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "MAX_TOTAL_BYTES", 10**6)
    with pytest.raises(InputError, match="limits"):
        open_submission(write_zip(tmp_path / "b.zip", ("zeros", bytes(10**6 + 1))), tmp_path / "opened")
    assert not any((tmp_path / "opened").iterdir())


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ([("notes.txt", "")], "no manifest.json"),
        ([("manifest.json", "[")], "cannot be read"),
        ([("manifest.json", '{"format_version": 99}')], "has format 99"),
        ([("a", ""), ("a/b", "")], "two entries"),
        (
            [
                (
                    "manifest.json",
                    '{"format_version": 1, "with_responses": false, "versions": {}, '
                    '"waves": {"..": {"seed": 1, "simulated": true, "raw_files": {}}}}',
                )
            ],
            "a wave that it does not contain",
        ),
    ],
)
def test_open_submission_rejects_an_invalid_bundle_with_the_reason(tmp_path, entries, message):
    with pytest.raises(InputError, match=message):
        open_submission(write_zip(tmp_path / "b.zip", *entries), tmp_path / "opened")


@pytest.mark.slow
def test_verify_command_rejects_a_truncated_archive(get_bundle, tmp_path, run_cli):
    (half := tmp_path / "half.zip").write_bytes(get_bundle("tiny").read_bytes()[:5000])
    assert "damaged" in run_cli("verify", half, status=2).stderr


@pytest.mark.slow
def test_verify_accepts_an_unpacked_or_rezipped_bundle(unpack_bundle, tmp_path, find_differences):
    directory = unpack_bundle("tiny").directory
    (directory / ".DS_Store").write_text("")
    assert find_differences(directory) == ""
    files = [(f"tiny/{name}", path.read_bytes()) for name, path in archive.list_files(directory).items()]
    assert find_differences(write_zip(tmp_path / "again.zip", *files, ("__MACOSX/tiny/._README.txt", ""))) == ""
