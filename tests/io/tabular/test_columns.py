def format_csv(table, **options):
    return table.to_csv(index=False, **options)


def test_id_index_matches_dropped_zeros(wave, clean_study):
    wave.responses["unit"] = wave.responses["unit"].astype(int)
    wave.assert_reads_as(clean_study)
    assert clean_study.units.index[0] == "01"


def test_id_index_prefers_exact_match(wave):
    for table in (wave.units, wave.responses):
        table["unit"] = table["unit"].replace({"02": "1", "03": "NA"})
    assert wave.read_study().units["n_old"].to_dict() == dict.fromkeys(["01", "04", "05", "06", "1", "NA"], 3)


def test_read_numbers_uses_configured_decimal(wave, clean_study):
    wave.save_file("units.csv", format_csv(wave.units, sep="\t", decimal=",").replace("1200", "1.200"))
    wave.settings["units"]["decimal"] = ","
    wave.assert_reads_as(clean_study)


def test_read_numbers_applies_missing_markers(wave):
    wave.units = wave.units.astype(object)
    wave.units.loc[0, "start"], wave.units.loc[1, "slope"] = "NA", "不明"
    wave.settings["units"]["missing"] = ["NA", "不明"]
    notices = wave.get_notices()
    assert (notices["excluded"].units, notices["excluded"].values) == (("01",), {"reason": "a population is missing"})
    assert notices["no_covariate"].units == ("02",)
