"""One census's areas, and the unit that each belongs to."""

from dataclasses import dataclass
from functools import cached_property

from dialectloss.io.census.areas import list_parent_codes
from dialectloss.io.census.table import Area


@dataclass(frozen=True)
class CensusYear:
    """`areas` has every row, by code. `unit_by_code` has only the codes that `area_file` assigns to a unit."""

    name: str
    area_file: str
    areas: dict[str, Area]
    unit_by_code: dict[str, str]

    @cached_property
    def children(self) -> dict[str, list[str]]:
        """The codes directly under each town and municipality, whether or not that has a row of subtotals."""
        children: dict[str, list[str]] = {}
        for code in self.areas:
            for parent in list_parent_codes(code)[:1]:
                children.setdefault(parent, []).append(code)
        return children

    def is_listed(self, code: str) -> bool:
        """Return whether the area `code`, or a subtotal that includes it, is assigned to a unit."""
        return any(listed in self.unit_by_code for listed in (code, *list_parent_codes(code)))

    def find_unit(self, code: str) -> str | None:
        """Return the unit that contains the whole area `code`: directly, through a parent, or through all children."""
        for listed in (code, *list_parent_codes(code)):
            if listed in self.unit_by_code:
                return self.unit_by_code[listed]
        units = {self.find_unit(child) for child in self.children.get(code, [])}
        return units.pop() if len(units) == 1 else None
