"""The intrinsic conditional autoregressive (ICAR) prior on a neighbour graph, in a sum-to-zero basis."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import SuperLU, splu

# Up to this many units use the eigenvectors of their Laplacian, which diagonalise the prior but are dense.
MAX_PATCH_SIZE = 32
MAX_AVERAGED_COMPONENTS = 10

SparseVector = tuple[np.ndarray, np.ndarray]  # unit indices and values


@dataclass(frozen=True)
class Icar:
    """An ICAR that sums to zero in each connected component. An island has an independent normal effect.

    Attributes
    ----------
    edge_a, edge_b : (edge,)
        The unit indices of each pair of neighbours.
    islands
        The indices of the units with no neighbour.
    basis : (unit, weight)
        An orthonormal basis of the effects' support.
    precision : (weight, weight)
        The prior precision of the basis weights at sd 1. It is diagonal for a small component.
    component_means : (component, unit)
        Averages the units of each of the largest components, islands excepted.
    projection : (weight, unit)
        Maps values of the units back to basis weights.
    """

    edge_a: np.ndarray
    edge_b: np.ndarray
    islands: np.ndarray
    basis: sparse.csr_array
    precision: sparse.csr_array
    component_means: sparse.csr_array
    projection: sparse.csr_array

    @cached_property
    def _incidence_and_factor(self) -> tuple[sparse.csr_array, SuperLU]:
        incidence = sparse.vstack([self.basis[self.edge_a] - self.basis[self.edge_b], self.basis[self.islands]])
        return sparse.csr_array(incidence.T), factorize_symmetric(self.precision)

    def sample_effects(self, draw_count: int, rng: np.random.Generator) -> np.ndarray:
        """Draw effects of sd 1 from the prior, with shape (`draw_count`, unit)."""
        # White noise on the edges and islands, summed by the incidence matrix, has `precision` as its covariance.
        incidence, factor = self._incidence_and_factor
        return (self.basis @ factor.solve(incidence @ rng.standard_normal((incidence.shape[1], draw_count)))).T


def factorize_symmetric(precision: sparse.sparray, ordered: bool = False) -> SuperLU:
    """LU-factorise a positive definite `precision` without pivoting, in minimum degree order unless it is `ordered`."""
    return splu(precision.tocsc(), "NATURAL" if ordered else "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})


def build_icar(units: pd.Index, edges: pd.DataFrame, is_uninformative: np.ndarray) -> Icar:
    """Build the ICAR of a graph.

    Parameters
    ----------
    units
        The ids of the units.
    edges
        The ids `unit_a` and `unit_b` of each pair of neighbours.
    is_uninformative : (unit,)
        A mask of the units whose data say little. They get separate basis vectors, which speeds up sampling and
        leaves the prior unchanged.
    """
    unit_count = len(units)
    edge_a, edge_b = units.get_indexer(edges["unit_a"]), units.get_indexer(edges["unit_b"])
    adjacency = sparse.csr_array((np.ones(len(edge_a)), (edge_a, edge_b)), shape=(unit_count, unit_count))
    adjacency = adjacency + adjacency.T
    degree = adjacency.sum(axis=1)
    laplacian = sparse.csr_array(sparse.diags_array(np.maximum(degree, 1)) - adjacency)
    component = csgraph.connected_components(adjacency, directed=False)[1]

    basis = _build_basis(component, is_uninformative, adjacency)
    sizes = np.bincount(component)
    largest = [index for index in np.argsort(-sizes, kind="stable")[:MAX_AVERAGED_COMPONENTS] if sizes[index] > 1]
    return Icar(
        edge_a,
        edge_b,
        islands=np.flatnonzero(degree == 0),
        basis=basis,
        precision=sparse.csr_array(basis.T @ laplacian @ basis),
        component_means=sparse.csr_array(np.equal.outer(largest, component) / sizes[component]),
        projection=_build_projection(basis, component, is_uninformative),
    )


def _build_basis(component: np.ndarray, is_uninformative: np.ndarray, adjacency: sparse.csr_array) -> sparse.csr_array:
    vectors: list[SparseVector] = []
    for members in (np.flatnonzero(component == index) for index in range(component.max() + 1)):
        if len(members) == 1:
            vectors.append((members, np.ones(1)))
            continue
        mask = is_uninformative[members]
        subsets = [subset for subset in (members[~mask], members[mask]) if len(subset)]
        if len(subsets) == 2:
            vectors.append(_build_contrast(*subsets))
        for subset in subsets:
            vectors += _iter_contrasts(subset, adjacency)
    rows, values = zip(*vectors, strict=True)
    columns = np.arange(len(rows)).repeat([len(support) for support in rows])
    return sparse.csr_array((np.concatenate(values), (np.concatenate(rows), columns)), (len(component), len(rows)))


def _build_projection(basis: sparse.csr_array, component: np.ndarray, is_uninformative: np.ndarray) -> sparse.csr_array:
    """Subtract from each basis vector the constant on its component that zeroes its mean on the uninformative units."""
    membership = sparse.csr_array((np.ones(len(component)), (component, np.arange(len(component)))))
    uninformative_means = membership * is_uninformative / (membership @ is_uninformative).clip(1)[:, None]
    constants = sparse.csr_array(basis.T @ uninformative_means.T * (membership @ ~is_uninformative > 0))
    constants.data[np.abs(constants.data) < 1e-9] = 0
    constants.eliminate_zeros()
    return sparse.csr_array(basis.T - constants @ membership)


def _build_contrast(first: np.ndarray, second: np.ndarray) -> SparseVector:
    """Return the unit vector for the difference between the means of two sets of units."""
    contrast = np.repeat([1 / len(first), -1 / len(second)], [len(first), len(second)])
    return np.concatenate([first, second]), contrast / np.linalg.norm(contrast)


def _iter_contrasts(members: np.ndarray, adjacency: sparse.csr_array) -> Iterator[SparseVector]:
    """Yield an orthonormal sum-to-zero basis on `members`, by recursive bisection of their subgraph."""
    subgraph, size = adjacency[members][:, members], len(members)
    if size <= MAX_PATCH_SIZE:
        dense = subgraph.toarray()
        # The shift gives the constant vector the eigenvalue -1, so it comes first even if the patch is disconnected.
        eigenvectors = np.linalg.eigh(np.diag(dense.sum(axis=1)) - dense - 1 / size)[1]
        yield from ((members, vector) for vector in eigenvectors.T[1:])
        return

    def compute_distances(source: np.intp | int) -> np.ndarray:
        return np.minimum(csgraph.shortest_path(subgraph, unweighted=True, indices=source), size)

    # Order the units between two pseudo-peripheral nodes.
    distances = compute_distances(compute_distances(0).argmax())
    order = members[np.argsort(distances - compute_distances(distances.argmax()), kind="stable")]
    middle = size // 2
    yield _build_contrast(order[:middle], order[middle:])
    yield from _iter_contrasts(order[:middle], adjacency)
    yield from _iter_contrasts(order[middle:], adjacency)
