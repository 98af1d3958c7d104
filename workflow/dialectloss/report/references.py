"""The bibliography that the methods can cite."""

import tomllib
from dataclasses import dataclass
from functools import cache

from dialectloss.report.catalog import LOCALES_DIRECTORY


@dataclass(frozen=True)
class Reference:
    """A journal article. Each of `authors` is "Surname, Initials", and the last may be "others"."""

    key: str
    authors: list[str]
    year: int
    title: str
    journal: str
    volume: int
    pages: str
    doi: str = ""

    @property
    def citation(self) -> str:
        """The author-year form, for use in running text."""
        surnames = [author.partition(",")[0] for author in self.authors]
        return f"{' & '.join(surnames) if len(surnames) < 3 else f'{surnames[0]} et al.'}, {self.year}"

    def to_plain_text(self) -> str:
        authors = ", ".join(self.authors).replace("others", "et al.")
        doi = f" doi:{self.doi}" if self.doi else ""
        return f"{authors} ({self.year}). {self.title}. {self.journal}, {self.volume}, {self.pages}.{doi}"

    def to_bibtex(self) -> str:
        fields = {"author": " and ".join(self.authors), "title": f"{{{self.title}}}", "journal": self.journal}
        fields |= {"year": str(self.year), "volume": str(self.volume), "pages": self.pages.replace("–", "--")}
        fields |= {"doi": self.doi} if self.doi else {}
        body = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items())
        return f"@article{{{self.key},\n{body}}}\n"


@cache
def load_references() -> list[Reference]:
    """Return every reference, sorted by key."""
    entries = tomllib.loads((LOCALES_DIRECTORY / "references.toml").read_text(encoding="utf-8"))
    return [Reference(key, **fields) for key, fields in sorted(entries.items())]


def get_citations() -> dict[str, str]:
    """Return each citation by its key, which is its placeholder in the message catalogs."""
    return {reference.key: reference.citation for reference in load_references()}


def find_cited_references(text: str) -> list[Reference]:
    """Return the references whose citation occurs in `text`."""
    return [reference for reference in load_references() if reference.citation in text]
