"""Candidate designs for the next wave: the fitted survey with more respondents in each unit, more units, or both."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd

from dialectloss.model.design import Design

ADDED_RESPONDENT_RATIOS = (0, 0.1, 0.25, 0.5, 1, 2, 4)  # relative to the median unit's sample size
UNIT_COUNT_FACTORS = tuple(2 ** (step / 8) for step in range(25))  # from 1 to 8
MAX_UNIT_COUNT = 2_500
SIZE_COLUMNS = ["n_old", "n_young"]


@dataclass(frozen=True)
class Candidate:
    """A number of units, and the numbers of old and of young respondents added to each."""

    unit_count: int
    added_old: int = 0
    added_young: int = 0

    def to_row(self) -> dict[str, int]:
        """Return the candidate under its documented names in surveys.csv and plan.json."""
        return {"units": self.unit_count, "more_old": self.added_old, "more_young": self.added_young}

    @property
    def seed_key(self) -> str:
        """The string that seeds the candidate's simulations. Changing it changes every plan."""
        return f"Candidate(units={self.unit_count}, more_old={self.added_old}, more_young={self.added_young})"


@dataclass(frozen=True)
class FittedSurvey:
    """The survey that candidates extend.

    Attributes
    ----------
    design
        The design of the lead model's main fit.
    sample_sizes
        `n_old` and `n_young` by unit. They may be missing if the config gives the loss as a column.
    """

    design: Design
    sample_sizes: pd.DataFrame

    @cached_property
    def units(self) -> pd.DataFrame:
        """`exposure`, `n_old` and `n_young`, indexed by fitted unit."""
        frame = self.design.frame
        units = frame.groupby("unit")[["exposure"]].first()
        if not self.has_respondent_rows:
            return units.join(self.sample_sizes)
        counts = pd.crosstab(frame["unit"], frame["young"]).reindex(columns=[0, 1], fill_value=0)
        return units.assign(n_old=counts[0], n_young=counts[1])

    @property
    def models_sample_size(self) -> bool:
        """Whether the likelihood depends on the number of respondents. A model of the loss treats it as exact."""
        return self.design.model.response_spec.compares_generations

    @property
    def has_respondent_rows(self) -> bool:
        """Whether each row of the design is one respondent rather than a total."""
        return self.models_sample_size and "phi" in self.design.parameter_names

    @property
    def current_candidate(self) -> Candidate:
        return Candidate(len(self.units))

    def list_candidates(self, max_units: int | None) -> list[Candidate]:
        """List the grid of candidates with at most `max_units` units."""
        current_count = len(self.units)
        max_count = max(current_count, min(max_units or MAX_UNIT_COUNT, MAX_UNIT_COUNT))
        unit_counts = sorted({min(math.ceil(current_count * factor), max_count) for factor in UNIT_COUNT_FACTORS})
        if not self.models_sample_size:
            return [Candidate(count) for count in unit_counts]
        added_old, added_young = (
            sorted({math.ceil(ratio * self.units[column].median()) for ratio in ADDED_RESPONDENT_RATIOS})
            for column in SIZE_COLUMNS
        )
        return [Candidate(*values) for values in product(unit_counts, added_old, added_young)]

    def assign_template_units(self, unit_count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return, for each of `unit_count` units, the index of the fitted unit that it copies and its exposure.

        New units are whole copies of the fitted ones, plus a remainder. The remainder is taken at evenly spaced ranks
        of the exposure and rescaled to its variance, so that one extreme unit does not make the power jump.
        """
        exposure = self.units["exposure"].to_numpy()
        copy_count, remainder = divmod(unit_count, len(exposure))
        ranks = (np.arange(remainder) + 0.5) * len(exposure) / max(remainder, 1)
        indices = np.argsort(exposure, kind="stable")[ranks.astype(int)]
        deviations = exposure[indices] - exposure.mean()
        rescaled = exposure.mean() + deviations * np.sqrt(remainder * exposure.var() / (deviations @ deviations or 1))
        all_indices = np.r_[np.tile(np.arange(len(exposure)), copy_count), indices]
        return all_indices, np.r_[np.tile(exposure, copy_count), rescaled]

    def count_respondents(self, candidate: Candidate) -> np.ndarray:
        """Return the old and young sample sizes of `candidate`, of shape (unit, 2). A size of zero stays zero."""
        template_indices, _ = self.assign_template_units(candidate.unit_count)
        sizes = self.units[SIZE_COLUMNS].to_numpy(float)[template_indices]
        return sizes + (sizes > 0) * (candidate.added_old, candidate.added_young)

    def tabulate_interviews(self, candidate: Candidate) -> pd.DataFrame:
        """Return interviews.csv: each unit of `candidate`, its template unit (`like`), exposure and sample sizes."""
        template_indices, exposure = self.assign_template_units(candidate.unit_count)
        ids, prefix = self.units.index, "new "
        while ids.str.startswith(prefix).any():
            prefix += "+"
        new_ids = [f"{prefix}{index + 1}" for index in range(candidate.unit_count - len(ids))]
        table = pd.DataFrame({"unit": [*ids, *new_ids], "like": ids[template_indices], "exposure": exposure})
        table[SIZE_COLUMNS] = self.count_respondents(candidate)
        return table

    def build_candidate_design(self, candidate: Candidate) -> Design:
        """Build the design of `candidate`. Its responses are placeholders for simulated ones.

        Each copy of the fitted units gets its own copy of their adjacency graph.
        """
        template_rows = self._add_respondents(candidate).drop(columns="exposure").rename(columns={"unit": "like"})
        units = self.tabulate_interviews(candidate)[["unit", "like", "exposure"]]
        frame = units.merge(template_rows, on="like")
        if "household" in frame:
            suffix = frame["unit"].where(frame["unit"] != frame["like"], "")
            frame["household"] = frame["household"].astype(str) + suffix
        design = self.design
        if (edges := design.edges) is not None:
            id_maps = (copy.set_index("like")["unit"] for _, copy in units.groupby(units.index // len(self.units)))
            graphs = [pd.DataFrame({end: edges[end].map(id_map) for end in edges}).dropna() for id_map in id_maps]
            design = replace(design, edges=pd.concat(graphs, ignore_index=True))
        return design.replace_rows(frame[design.frame.columns])

    def _add_respondents(self, candidate: Candidate) -> pd.DataFrame:
        """Return the fitted rows with the added respondents of `candidate`.

        Each added respondent copies one of the same unit and generation, and is in a new household.
        """
        frame = self.design.frame
        if not self.models_sample_size:
            return frame
        young = frame["young"].to_numpy()
        added_counts = np.where(young, candidate.added_young, candidate.added_old)
        if not self.has_respondent_rows:
            sizes = self.units[SIZE_COLUMNS].to_numpy(float)[self.units.index.get_indexer(frame["unit"]), young]
            return frame.assign(
                asked=(frame["asked"] * (1 + added_counts / np.fmax(sizes, 1))).round().astype(np.int64)
            )
        groups = frame.groupby(["unit", "young"])["asked"]
        copy_counts, remainders = np.divmod(added_counts, groups.transform("size").to_numpy())
        added_rows = frame.loc[frame.index.repeat(copy_counts + (groups.cumcount().to_numpy() < remainders))]
        if "household" in frame:
            added_rows = added_rows.assign(household=[f"\nadded {index} " for index in range(len(added_rows))])
        return pd.concat([frame, added_rows], ignore_index=True)
