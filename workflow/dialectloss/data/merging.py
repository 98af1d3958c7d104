"""Greedy merging of units that have few old respondents."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dialectloss.data.edges import build_edge_table, get_edge_indices
from dialectloss.data.loss import divide_or_nan, get_group_indices, sum_by_group
from dialectloss.data.study import Counts, Study
from dialectloss.data.unit_statistics import compute_unit_statistics


def merge_small_units(study: Study, min_old: int) -> Study | None:
    """Merge the units of `study` until each has at least `min_old` old respondents.

    A merged unit's id is its members' ids joined by "+", and the column `members` lists them. Counts and populations
    are summed, and other numbers are averaged with sample sizes as weights. Units with no respondent or no exposure
    are not merged. The result has no geometry. Returns None if the loss is given or nothing needs merging.
    """
    if study.counts is None:
        return None
    units = study.units
    sample_sizes = np.nan_to_num((units["n_old"] + units["n_young"]).to_numpy(float))
    root_by_unit, district_sources = _assign_groups(study, sample_sizes, min_old)
    roots, group = np.unique(root_by_unit, return_inverse=True)
    if len(roots) == len(units):
        return None
    members = _collect_by_group(units.index.tolist(), group)
    names = _collect_by_group(units["name"].tolist(), group)
    ids = pd.Index(["+".join(member_ids) for member_ids in members], dtype="str", name="unit")
    order = ids.argsort()
    ids, group, roots = ids[order], np.argsort(order)[group], roots[order]

    def compute_means(frame: pd.DataFrame) -> pd.DataFrame:
        weights = frame.notna().mul(np.maximum(sample_sizes, 1), axis=0)
        totals = (frame * weights).groupby(group).sum().to_numpy(float)
        return pd.DataFrame(divide_or_nan(totals, weights.groupby(group).sum().to_numpy(float)), ids, frame.columns)

    def reassign_units(people: pd.DataFrame | None) -> pd.DataFrame | None:
        if people is None:
            return None
        return people.assign(unit=pd.Categorical.from_codes(group[get_group_indices(people)[0]], ids.rename(None)))

    sums = units[["n_old", "n_young", "start", "end"]].groupby(group).sum(min_count=1).set_axis(ids)
    merged_units = pd.concat([sums, compute_means(units[["exposure_raw", "x", "y"]])], axis=1).assign(
        name=["+".join(names[index]) for index in order],
        district=units["district"].array[district_sources[roots]],
        members=[members[index] for index in order],
    )
    if (columns := study.unit_columns) is not None:
        # A column of labels takes the value of the member with the largest sample.
        ranking = np.argsort(-sample_sizes, kind="stable")
        labels = columns.select_dtypes(exclude=float).iloc[ranking].groupby(group[ranking]).first().set_axis(ids)
        columns = compute_means(columns.select_dtypes(float)).join(labels)[columns.columns]
    merged = replace(
        study,
        units=merged_units,
        covariates=compute_means(study.covariates),
        unit_columns=columns,
        respondents=reassign_units(study.respondents),
        cohorts=reassign_units(study.cohorts),
        counts=Counts(*(sum_by_group(values, group, len(ids)) for values in (study.counts.used, study.counts.asked))),
        edges=None if study.edges is None else build_edge_table(group[get_edge_indices(study.edges, units.index)], ids),
        geometry=None,
    )
    return compute_unit_statistics(merged)


def _collect_by_group(labels: list[str], group: np.ndarray) -> list[tuple[str, ...]]:
    groups: list[tuple[str, ...]] = [()] * (group.max() + 1)
    for label, index in zip(labels, group, strict=True):
        groups[index] += (label,)
    return groups


def _assign_groups(study: Study, sample_sizes: np.ndarray, min_old: int) -> tuple[np.ndarray, np.ndarray]:
    """Repeatedly merge the group with the fewest old respondents into the smallest of its preferred partners.

    The preference is: a neighbour in the same district, any neighbour, the nearest group, a group in the same
    district, any group. Returns each unit's root (the lowest index in its group), and for each root the index of the
    unit whose district the group takes.
    """
    units = study.units
    root, district_source = np.arange(len(units)), np.arange(len(units))
    old_counts, sizes = np.nan_to_num(units["n_old"].to_numpy(float, copy=True)), sample_sizes.copy()
    district, centres = pd.factorize(units["district"])[0], units[["x", "y"]].to_numpy()
    pairs = np.empty((0, 2), int) if study.edges is None else get_edge_indices(study.edges, units.index)
    pairs = np.vstack([pairs, pairs[:, ::-1]])
    is_active = (sizes > 0) & units["exposure_raw"].notna().to_numpy()

    def find_smallest(mask: np.ndarray) -> int:
        return int(np.where(mask, old_counts, np.inf).argmin())

    while is_active.sum() > 1 and old_counts[smallest := find_smallest(is_active)] < min_old:
        is_candidate, is_adjacent = is_active.copy(), np.zeros(len(units), bool)
        is_candidate[smallest] = False
        is_adjacent[root[pairs[root[pairs[:, 0]] == smallest, 1]]] = True
        in_district = district[district_source] == district[district_source[smallest]]
        preferences = [is_candidate & is_adjacent & in_district, is_candidate & is_adjacent]
        if not preferences[1].any():
            preferences.append(_find_nearest_group(centres, root, smallest, is_candidate))
        preferences += [is_candidate & in_district, is_candidate]
        low, high = sorted((smallest, find_smallest(next(mask for mask in preferences if mask.any()))))
        larger = high if (old_counts[high], sizes[high]) > (old_counts[low], sizes[low]) else low
        district_source[low], is_active[high] = district_source[larger], False
        old_counts[low], sizes[low] = old_counts[low] + old_counts[high], sizes[low] + sizes[high]
        root[root == high] = low
    return root, district_source


def _find_nearest_group(centres: np.ndarray, root: np.ndarray, target: int, is_candidate: np.ndarray) -> np.ndarray:
    """Mask the candidate root nearest to the group `target` by single linkage; all false without coordinates."""
    distance = np.fmin.reduce(np.linalg.norm(centres[root == target, None] - centres, axis=2))
    distance = np.where(is_candidate[root] & ~np.isnan(distance), distance, np.inf)
    return (np.arange(len(root)) == root[distance.argmin()]) & np.isfinite(distance.min())
