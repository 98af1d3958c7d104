import geopandas
import pandas as pd
import pytest

import dialectloss


@pytest.fixture(scope="module")
def config(tiny_run):
    return dialectloss.load_config(tiny_run)


@pytest.fixture(scope="module")
def study(tiny_run):
    return dialectloss.read_study(tiny_run)


@pytest.fixture(scope="module")
def base(study, config):
    return dialectloss.fit(study, config, "base", progress=False)


def read_frames(directory):
    raw_directory = directory / "data_raw" / "example"
    frames = {path.name: pd.read_csv(path) for path in raw_directory.glob("*.csv")}
    return frames | {"units.geojson": geopandas.read_file(raw_directory / "units.geojson")}


def test_fit_errors_name_their_cause(study, config):
    with pytest.raises(dialectloss.InputError, match="Did you mean 'base'"):
        dialectloss.fit(study, config, "bsae")
    with pytest.raises(dialectloss.NoResultError, match="switched off"):
        dialectloss.fit(study, config, "count")
    with pytest.raises(dialectloss.InputError, match="Did you mean 'seed'"):
        dialectloss.make_config({"sede": 1})


def test_reprs_are_short_and_give_size_and_estimate(study, base):
    assert repr(study).startswith(f"<Study 'example': 9 units, {len(study.respondents)} respondents, ")
    points = f"{base.estimates.at['exposure', 'points']:+.1f}".replace("-", "−")
    assert repr(base).startswith(f"<FittedModel 'base': passed, exposure {points} points (95% interval ")
    assert max(len(repr(study)), len(repr(base))) < 100


def test_check_shows_progress_of_its_fit_and_its_refits(study, config, capsys):
    dialectloss.check(study, config, "baseline")
    fit_line, check_line, _ = capsys.readouterr().err.split("\n")
    assert fit_line.startswith("\rmodel base: sampling") and "\rmodel base: passed, exposure" in fit_line
    assert "\rcheck baseline: 1/1" in check_line and "\rcheck baseline: done" in check_line


def test_check_accepts_fit_of_same_data_and_refuses_any_other(tiny_run, study, config, base, capsys):
    frames = read_frames(tiny_run)
    tables = dialectloss.check(dialectloss.make_study(config, frames), config, "moran", [base], progress=False)
    assert len(tables["moran"]) and not capsys.readouterr().err

    frames["units.csv"].loc[0, "pop_2015"] += 40
    settings = config.model_dump(mode="json", by_alias=True)
    other_priors = dialectloss.make_config(settings | {"priors": {"coefficients": {"family": "normal", "sd": 0.1}}})
    for other_study, other_config in ((dialectloss.make_study(config, frames), config), (study, other_priors)):
        with pytest.raises(dialectloss.InputError, match="'base' is of another study"):
            dialectloss.check(other_study, other_config, "baseline", [base])
