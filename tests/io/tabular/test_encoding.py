import csv

import pytest

JAPANESE = "松ケ崎 葛原 上野 大沢 中島 川戸"
NAMES = {
    "cp932": JAPANESE,
    "euc-jp": JAPANESE,
    "gbk": "东河村 杨树沟 张家湾 凤凰岭 龙门镇 刘庄",
    "cp949": "서울 부산 대구 광주 제주 강릉",
    "cp1250": "Łęczna Świdnik Chełm Zamość Biłgoraj Puławy",
    "cp1251": "Заречье Липово Дубки Горки Сосновка Озерки",
    "cp1252": "Forlì Cefalù Cantù Roma Pisa Bari",
}


def format_csv(table, **options):
    return table.to_csv(index=False, **options)


@pytest.mark.parametrize("encoding", NAMES)
def test_detect_encoding_from_six_names(wave, encoding):
    wave.units["name"] = NAMES[encoding].split()
    wave.save_file("units.csv", wave.units, encoding)
    assert wave.read_study().units["name"].tolist() == NAMES[encoding].split()


def test_detect_encoding_uses_configured_encoding(wave):
    wave.units["name"] = "Αθήνα"
    wave.save_file("units.csv", wave.units, "cp1253")
    wave.settings["units"]["encoding"] = "cp1253"
    assert set(wave.read_study().units["name"]) == {"Αθήνα"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp932"])
def test_detect_encoding_unicode_and_cp932(wave, clean_study, encoding):
    wave.save_file("units.csv", format_csv(wave.units, quoting=csv.QUOTE_ALL), encoding)
    wave.save_file("responses.csv", wave.responses.replace({1: "○", 0: "×"}), encoding)
    wave.assert_reads_as(clean_study)


def test_detect_encoding_cp1252(wave):
    wave.units["name"] = names = ["Abalá", "Mérida", "Sinanché", "Tekax", "Peñón", "Umán"]
    wave.save_file("units.csv", wave.units, "cp1252")
    assert wave.read_study().units["name"].tolist() == names


@pytest.mark.parametrize("name", ["玉", "髙番", "▲3.2", "Peñón"])
def test_detect_encoding_short_utf8(wave, name):
    wave.units["name"] = [name, *"bcdef"]
    assert wave.read_study().units["name"].iloc[0] == name


def test_detect_encoding_error_names_config_key(wave):
    wave.units = wave.units.rename(columns={"name": "село"}).assign(село="Кули")
    wave.settings["units"]["name"] = "село"
    wave.save_file("units.csv", wave.units, "cp1251")
    wave.settings["units"]["encoding"] = "utf-8"
    assert "`encoding`" in wave.get_error_text()
    wave.settings["units"]["encoding"] = "cp1251"
    assert set(wave.read_study().units["name"]) == {"Кули"}


def test_detect_encoding_reads_shift_jis_as_cp932(wave, clean_study):
    wave.save_file("units.csv", wave.units, "cp932")
    wave.settings["units"]["encoding"] = "Shift_JIS"
    wave.assert_reads_as(clean_study)
