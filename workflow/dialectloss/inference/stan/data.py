"""The data of stan/beta.stan and stan/count.stan for a design. The programs' data blocks document each variable."""

import json
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from dialectloss.inference.predictive import get_prior_distribution
from dialectloss.inference.stan.preconditioner import EffectBlock, build_preconditioner, convert_to_stan_csr
from dialectloss.model.design import Design, GroupTerm
from dialectloss.model.families.beta import Beta
from dialectloss.model.families.rising_factorial import build_rising_factorial_rule

PRIOR_FAMILY_CODES = {"normal": 1, "student_t": 2, "gamma": 3, "lognormal": 4}
LARGE_PHI = 200


def build_stan_data(design: Design) -> dict[str, Any]:
    """Build the data of the Stan program that fits `design`."""
    cells = design.cells
    model_matrix = np.column_stack([np.ones(len(cells)), cells[list(design.predictors)].to_numpy(float)])
    model_matrix = model_matrix @ np.linalg.inv(design.prior_transform)
    build_response_data = {"beta": _build_beta_data, "count": _build_count_data}[design.family.program]
    return {
        "N": len(cells),
        "K": model_matrix.shape[1],
        "X": model_matrix,
        "has_offset": int(bool(design.offsets)),
        "offsets": design.compute_offset(cells) if design.offsets else [],
        **_build_group_data(design),
        **_build_spatial_data(design),
        **_build_prior_data(design),
        **build_response_data(design),
        **_build_preconditioner_data(design, model_matrix),
    }


def serialize_stan_data(data: dict[str, Any]) -> str:
    """Serialize `data` as CmdStan's JSON. cmdstanpy's writer would take a tenth of the time of a short fit."""
    return json.dumps(data, default=lambda array: array.tolist())


def _build_group_data(design: Design) -> dict[str, Any]:
    cells, groups = design.cells, design.groups
    level_counts = [len(design.levels[group.name]) for group in groups]
    independent_counts = level_counts[: sum(not group.spatial for group in groups)]
    level_index = [
        design.levels[group.name].get_indexer(cells[group.factor]) + sum(level_counts[:index]) + 1
        for index, group in enumerate(groups)
    ]
    return {
        "n_group_terms": len(independent_counts),
        "n_sds": len(groups),
        "n_levels": sum(independent_counts),
        "level_term": np.arange(1, len(independent_counts) + 1).repeat(independent_counts),
        "level_index": np.array(level_index),
        "Z": np.array([group.get_multiplier(cells) for group in groups]),
    }


def _build_spatial_data(design: Design) -> dict[str, Any]:
    if (icar := design.icar) is None:
        sizes = ["n_spatial_terms", "n_units", "n_edges", "n_islands", "icar_rank", "n_basis_values"]
        arrays = ["edge_a", "edge_b", "islands", "basis_values", "basis_columns"]
        return dict.fromkeys(sizes, 0) | {name: [] for name in arrays} | {"basis_row_starts": [1]}
    term_count = sum(group.spatial for group in design.groups)
    values, columns, row_starts = convert_to_stan_csr(sparse.block_diag([icar.basis] * term_count, format="csr"))
    return {
        "n_spatial_terms": term_count,
        "n_units": icar.basis.shape[0],
        "n_edges": len(icar.edge_a),
        "n_islands": len(icar.islands),
        "icar_rank": icar.basis.shape[1],
        "edge_a": icar.edge_a + 1,
        "edge_b": icar.edge_b + 1,
        "islands": icar.islands + 1,
        "n_basis_values": len(values),
        "basis_values": values,
        "basis_columns": columns,
        "basis_row_starts": row_starts,
    }


def _build_prior_data(design: Design) -> dict[str, Any]:
    """Encode each prior as its family code and its parameters, padded to four values."""
    data = {}
    for key in design.family.prior_keys:
        family, *parameters = getattr(design.priors, key).model_dump().values()
        data[f"prior_{key}"] = [PRIOR_FAMILY_CODES[family], *parameters, 0][:4]
    return data


def _build_beta_data(design: Design) -> dict[str, Any]:
    family = design.family
    assert isinstance(family, Beta)
    y, cutpoint_names = family.get_observed(design.frame), family.cutpoint_names
    precision_matrix = design.frame[list(family.precision_columns)].to_numpy(float)
    return {
        "y": y,
        "n_zeros": (y == 0).sum(),
        "n_ones": (y == 1).sum(),
        "zero_index": np.flatnonzero(y == 0) + 1,
        "one_index": np.flatnonzero(y == 1) + 1,
        "interior_index": np.flatnonzero((y > 0) & (y < 1)) + 1,
        "has_cut_none": int("cut_none" in cutpoint_names),
        "has_cut_all": int("cut_all" in cutpoint_names),
        "K_precision": precision_matrix.shape[1],
        "X_precision": precision_matrix - precision_matrix.mean(axis=0),
    }


def _build_count_data(design: Design) -> dict[str, Any]:
    cell_index, is_overdispersed = design.cell_index, bool(design.auxiliary_parameters["phi"])
    used, asked = (design.frame[column].to_numpy(np.int64) for column in ("used", "asked"))
    data: dict[str, Any] = {
        "used": np.bincount(cell_index, used).astype(np.int64),
        "asked": np.bincount(cell_index, asked).astype(np.int64),
        "overdispersed": int(is_overdispersed),
    }
    # The rising factorial of `asked` depends on φ alone, so all rows share one rule for it.
    counts = {"used": (cell_index, used), "unused": (cell_index, asked - used), "asked": (0 * cell_index, asked)}
    for name, arguments in counts.items():
        cells, nodes, weights = build_rising_factorial_rule(*arguments) if is_overdispersed else np.empty((3, 0), int)
        data |= {
            f"n_{name}_nodes": len(nodes),
            f"{name}_cells": cells + 1,
            f"{name}_nodes": nodes,
            f"{name}_weights": weights,
        }
    return data


def _build_preconditioner_data(design: Design, model_matrix: np.ndarray) -> dict[str, Any]:
    logits = design.family.approximate_logits(design.frame, design.cell_index)
    logits = replace(logits, values=logits.values - design.compute_offset(design.cells))
    prior_sds = np.array([design.priors.intercept.width, *[design.priors.coefficients.width] * len(design.predictors)])
    blocks = [_build_effect_block(design, group) for group in design.groups]
    return build_preconditioner(logits, model_matrix, prior_sds, blocks)


def _build_effect_block(design: Design, group: GroupTerm) -> EffectBlock:
    level_matrix = design.build_group_matrix(group, design.cells)
    level_count = level_matrix.shape[1]
    # Coarse factors precede fine ones, and the intercepts of units and districts precede their generation slopes.
    is_generation_slope = group.slope == "young" and group.factor in ("district", "unit")
    sort_key = (group.factor == "household", is_generation_slope, level_count, not group.spatial)
    if not (group.spatial and (icar := design.icar)):
        basis = sparse.eye_array(level_count, format="csr")
        return EffectBlock(level_matrix, basis, np.ones(level_count), sort_key, group.slope)
    # Conditioning on the component means is costly, and they constrain other blocks only if the rows are precise.
    has_precise_rows = design.family.can_pool_rows or get_prior_distribution(design, "phi").sf(LARGE_PHI) > 1e-4
    return EffectBlock(
        level_matrix,
        icar.basis,
        1 / icar.precision.diagonal(),
        sort_key,
        group.slope,
        component_means=icar.component_means if has_precise_rows else icar.component_means[:0],
        projection=icar.projection,
    )
