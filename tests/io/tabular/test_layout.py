import pytest


@pytest.mark.parametrize("corner", ["id", ""])
def test_detect_layout_finds_transposed_table(wave, clean_study, corner):
    wave.save_file("responses.csv", "A title\n" + wave.responses.rename(columns={"id": corner}).T.to_csv(header=False))
    wave.save_file("units.csv", wave.units.T.to_csv(header=False))
    wave.assert_reads_as(clean_study)
    wave.responses.loc[1, "c"] = 7
    wave.save_file("responses.csv", wave.responses.T.to_csv(header=False))
    assert "column C, in the row c: The answer '7'" in wave.get_error_text()
