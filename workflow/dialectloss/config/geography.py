"""Config sections for maps, neighbour lists and census tables."""

from pydantic import Field, NonNegativeFloat

from dialectloss.config.section import ConfigSection
from dialectloss.config.values import Encoding, FileNames, LabelList, TableFile, TableFormat


class AreasConfig(TableFile):
    """A table that assigns small areas to units."""

    id: str = "KEY_CODE"
    unit: str = "unit"


class BoundariesConfig(ConfigSection):
    """Map files, and the distances in metres that define adjacency."""

    files: FileNames
    id: str
    areas: AreasConfig | None = None
    crs: str | None = None
    layer: str | None = None
    encoding: Encoding | None = None
    tolerance: NonNegativeFloat = 1
    between_maps: NonNegativeFloat = 200
    near: NonNegativeFloat = 100
    parts_within: NonNegativeFloat = 10_000
    where: dict[str, LabelList] = Field(default={})
    water: dict[str, LabelList] = Field(default={"HCODE": ["8154"]})


class NeighboursConfig(TableFile):
    """A table of neighbours, which replaces the graph derived from a map."""

    unit_a: str | None = None
    unit_b: str | None = None


class CensusConfig(TableFormat):
    """One population per unit, summed from e-Stat small-area tables."""

    files: FileNames
    column: str
    id: str = "KEY_CODE"
    areas: AreasConfig | None = None
