"""The root of the config schema, and the resolution of a wave's overrides."""

import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field

from dialectloss.config.analysis import Analysis
from dialectloss.config.presentation import PresentationConfig
from dialectloss.config.section import ConfigSection
from dialectloss.config.survey import SurveyConfig
from dialectloss.config.values import find_matching_files
from dialectloss.config.waves import COMPARISON_KEYS, WaveSettings
from dialectloss.core.paths import COMPARISON_DIRECTORY, CONFIG_FORMAT

SHAPEFILE_SIDECARS = (".shx", ".dbf", ".prj", ".cpg")
# Their keys are alternatives, so a wave's override replaces these sections instead of merging with them.
UNMERGED_SECTIONS = ("loss", "exposure", "generations")


def check_wave_name(name: str) -> str:
    """Return `name`, or raise ValueError if it cannot name a directory of data_raw/ and results/."""
    if not name.strip() or name.startswith(".") or set(name) & set("/\\{}\n"):
        raise ValueError("A wave is the name of a folder in data_raw/, with no slash, brace or leading dot.")
    if name.casefold() == COMPARISON_DIRECTORY:
        raise ValueError(f"results/{COMPARISON_DIRECTORY}/ holds the comparison of waves. Give this wave another name.")
    return name


class WaveConfig(ConfigSection):
    """A directory of data_raw/. Any additional key overrides the survey's key of that name."""

    model_config = ConfigDict(extra="allow")

    name: Annotated[str, AfterValidator(check_wave_name)]


def _expand_waves(value: Any) -> list[Any]:
    entries = value if isinstance(value, list | tuple) else [value]
    return [entry if isinstance(entry, dict | WaveConfig) else {"name": entry} for entry in entries]


def _check_unique_names(waves: list[WaveConfig]) -> list[WaveConfig]:
    if len({wave.name.casefold() for wave in waves}) < len(waves):
        raise ValueError("A wave is listed twice. Give each its own folder and name.")
    return waves


def _check_format(version: int) -> int:
    if version != CONFIG_FORMAT:
        raise ValueError(f"This dialectloss reads format {CONFIG_FORMAT}. Install the release that wrote the config.")
    return version


def _merge_overrides(base: Any, overrides: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(overrides, dict)):
        return overrides
    unchanged = {key: value for key, value in base.items() if key not in overrides}
    return unchanged | {
        key: value if key in UNMERGED_SECTIONS else _merge_overrides(base.get(key), value)
        for key, value in overrides.items()
        if value is not None
    }


class Config(SurveyConfig, WaveSettings, Analysis, PresentationConfig):
    format: Annotated[int, AfterValidator(_check_format)] = CONFIG_FORMAT
    simulated: bool = False
    waves: Annotated[
        list[WaveConfig], BeforeValidator(_expand_waves), Field(min_length=1), AfterValidator(_check_unique_names)
    ]

    @property
    def wave_names(self) -> list[str]:
        return [wave.name for wave in self.waves]

    @property
    def spans_years(self) -> bool:
        """For a resolved config, whether the wave's rows have years of interview."""
        observations = self.responses or self.counts
        return bool(observations and observations.interview_year)

    @property
    def wave_year(self) -> int | None:
        """For a resolved config, the wave's `year`, or else its name if that is a year and nothing says otherwise."""
        name = self.wave_names[0]
        is_named_by_year = re.fullmatch(r"(18|19|20)\d\d", name) and not self.spans_years
        return self.year or (int(name) if is_named_by_year else None)

    def resolve_wave(self, name: str) -> Config:
        """Return this config with only the wave `name`, and that wave's overrides applied."""
        overrides = {wave.name: wave.model_extra for wave in self.waves}[name]
        settings = _merge_overrides(self.model_dump(mode="json", by_alias=True), overrides or {})
        return Config.model_validate(settings | dict.fromkeys(COMPARISON_KEYS) | {"waves": [name]})

    def dump_survey_settings(self) -> dict[str, Any]:
        """Return the settings that data preparation depends on, as JSON values."""
        settings = self.model_dump(mode="json", by_alias=True)
        return {key: settings[key] for key in (*SurveyConfig.model_fields, "year")} | {
            "subsets": settings["robustness"]["subsets"]
        }

    def list_raw_files(self, directory: Path) -> list[Path]:
        """List the files in the wave's `directory` that the config names, even if absent, and existing sidecars."""
        names = [table.file for table in self.iter_table_files()]
        paths = {
            directory / match
            for name in names
            for match in (find_matching_files(directory, name) if "*" in name else [name])
        }
        for source in (self.boundaries, *self.census.values()):
            paths.update(directory / name for name in (source.files if source else ()))
        for shapefile in [path for path in paths if path.suffix.lower() == ".shp" and path.parent.is_dir()]:
            siblings = shapefile.parent.iterdir()
            paths.update(
                path for path in siblings if path.stem == shapefile.stem and path.suffix.lower() in SHAPEFILE_SIDECARS
            )
        return sorted(paths)
