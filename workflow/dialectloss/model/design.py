"""A design: one model applied to one study, as rows of data and the role of each column."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from dialectloss.config.models import ModelSpec
from dialectloss.config.priors import Priors
from dialectloss.model.encoding import DesignInfo
from dialectloss.model.families.base import Family
from dialectloss.model.icar import Icar, build_icar

MIN_UNRESCALED_SD = 0.5  # of a refit's exposure, in sds of the full survey; below this its priors are rescaled


@dataclass(frozen=True)
class GroupTerm:
    """An effect for each level of `factor`, sharing one sd: an intercept, or a slope on the column `slope`.

    The effects are independent, or if `spatial` an ICAR over the units.
    """

    factor: str
    slope: str = ""
    spatial: bool = False

    @property
    def name(self) -> str:
        return "_".join(filter(None, ("spatial" if self.spatial else self.factor, self.slope)))

    def get_multiplier(self, frame: pd.DataFrame) -> np.ndarray:
        """Return what the effect is multiplied by in each row of `frame`."""
        return frame[self.slope].to_numpy(float) if self.slope else np.ones(len(frame))


@dataclass(frozen=True, eq=False)
class Design:
    """Everything that defines a posterior.

    Attributes
    ----------
    model
        The response and formula.
    family
        The likelihood.
    frame
        The rows: `unit`, the family's columns, the formula's inputs, and the columns encoded from those inputs.
    design_info
        The fitted terms and their encoders.
    priors
        The prior of each class of parameter.
    edges
        The pairs of neighbours among the units of `frame`, or None if the model has no spatial term.
    dropped_terms
        The optional terms that were dropped, each with a key of `SKIP_REASONS`.
    exposure_levels
        The lower and the higher z-score of the exposure, if the full survey has only those two values.
    is_refit
        Whether the standardization is that of a main design with other rows.
    """

    model: ModelSpec
    family: Family
    frame: pd.DataFrame
    design_info: DesignInfo
    priors: Priors
    edges: pd.DataFrame | None = None
    dropped_terms: Mapping[str, str] = field(default_factory=dict)
    exposure_levels: tuple[float, float] | None = None
    is_refit: bool = False

    def _list_columns(self, kind: str) -> tuple[str, ...]:
        terms = (term for term in self.design_info.terms if term.kind == kind)
        return tuple(dict.fromkeys(name for term in terms for name in self.design_info.get_column_names(term)))

    @cached_property
    def predictors(self) -> tuple[str, ...]:
        return self._list_columns("coefficient")

    @cached_property
    def offsets(self) -> tuple[str, ...]:
        return self._list_columns("offset")

    @cached_property
    def groups(self) -> tuple[GroupTerm, ...]:
        """The independent group terms, then the spatial ones."""
        groups = (
            GroupTerm(":".join(term.factors), slope, kind == "icar")
            for kind in ("group", "icar")
            for term in self.design_info.terms
            if term.kind == kind
            for slope in self.design_info.get_column_names(term)
        )
        return tuple(dict.fromkeys(groups))

    @property
    def coefficients(self) -> tuple[str, ...]:
        return ("intercept", *self.predictors)

    @property
    def group_names(self) -> tuple[str, ...]:
        return tuple(group.name for group in self.groups)

    @property
    def auxiliary_parameters(self) -> dict[str, tuple[str, ...]]:
        """The names of the parameters outside the linear predictor, by the Stan variable that holds them."""
        return {"sds": tuple(f"sd_{name}" for name in self.group_names), **self.family.auxiliary_parameters}

    @property
    def parameter_names(self) -> tuple[str, ...]:
        """The scalar parameters: the coefficients, then the auxiliary parameters."""
        return (*self.coefficients, *(name for names in self.auxiliary_parameters.values() for name in names))

    def get_prior_key(self, parameter: str) -> str:
        """Return the field of `priors` that applies to `parameter`, one of `parameter_names`."""
        keys = {"intercept": "intercept"} | dict.fromkeys(self.auxiliary_parameters["sds"], "sd")
        keys |= {declared.name: declared.prior_key for declared in self.family.parameters}
        return keys.get(parameter, "coefficients")

    @cached_property
    def levels(self) -> dict[str, pd.Index]:
        """The sorted levels of each group term, by its name."""
        return {group.name: pd.Index(self.frame[group.factor].unique()).sort_values() for group in self.groups}

    @cached_property
    def unit_exposures(self) -> pd.Series:
        """The variable of the focal term, which is the exposure or a function of it, indexed by unit."""
        frame = self.frame[self.frame[list(self.model.response_spec.change_columns)].all(axis=1)]
        return frame.groupby("unit")[self.model.focal_term].first()

    @cached_property
    def exposure_standardization(self) -> tuple[float, float]:
        """The mean and sd of `unit_exposures` to which the priors refer.

        They are (0, 1), the full survey's, unless this is a refit whose units vary much less. A prior per sd of the
        full survey would then outweigh the data.
        """
        if self.is_refit and self.model.focal_term and 0 < (sd := self.unit_exposures.std()) < MIN_UNRESCALED_SD:
            return self.unit_exposures.mean(), sd
        return 0, 1

    @cached_property
    def prior_transform(self) -> np.ndarray:
        """The square matrix that maps `coefficients` to the values that have the configured priors.

        Those are the intercept at the means of the predictors over the fitted rows, and the other coefficients with the
        exposure standardized by `exposure_standardization`.
        """
        transform, (mean, sd) = np.eye(len(self.coefficients)), self.exposure_standardization
        variable = self.model.focal_term.rpartition(":")[2]
        index_by_variables = {frozenset(name.split(":")): index for index, name in enumerate(self.coefficients)}
        for variables, index in index_by_variables.items():
            if variable in variables:
                transform[index, index] = sd
                if (margin := index_by_variables.get(variables - {variable})) is not None:
                    transform[margin, index] = mean
        transform[0, 1:] = self.frame[list(self.predictors)].to_numpy(float).mean(axis=0)
        return transform

    @cached_property
    def cell_index(self) -> np.ndarray:
        """The cell of each row. If the family can pool rows, those with the same unit and inputs share a cell."""
        if not self.family.can_pool_rows:
            return np.arange(len(self.frame))
        keys = list(dict.fromkeys(["unit", *self.design_info.inputs]))
        return self.frame.groupby(keys, sort=False).ngroup().to_numpy()

    @cached_property
    def cells(self) -> pd.DataFrame:
        """The first row of each cell."""
        return self.frame.iloc[np.unique(self.cell_index, return_index=True)[1]]

    @cached_property
    def icar(self) -> Icar | None:
        """The structure that all spatial terms share, or None if there are none."""
        units = next((self.levels[group.name] for group in self.groups if group.spatial), None)
        if units is None:
            return None
        informative_units = self.frame["unit"][~self.family.is_boundary_observation(self.frame)]
        return build_icar(units, self.edges, ~units.isin(informative_units))

    @property
    def response_column(self) -> str:
        return self.family.columns[0]

    def replace_response(self, values: np.ndarray | pd.Series) -> Design:
        """Return a copy with the response `values`, of shape (row,), and with the family adapted to them."""
        family, values = self.family.adapt_to_response(np.asarray(values))
        return replace(self, family=family, frame=self.frame.assign(**{self.response_column: values}))

    def replace_rows(self, rows: pd.DataFrame) -> Design:
        """Return a copy on `rows`, which need only the response and the inputs. Edges to absent units are dropped."""
        edges = None if self.edges is None else self.edges[self.edges.isin(rows["unit"].unique()).all(axis=1)]
        design = replace(self, frame=self.design_info.transform(rows.reset_index(drop=True)), edges=edges)
        return design.replace_response(rows[self.response_column])

    def compute_offset(self, frame: pd.DataFrame) -> np.ndarray:
        """Return the sum of the offsets in each row of the encoded `frame`."""
        return frame[list(self.offsets)].to_numpy(float).sum(axis=1)

    def build_group_matrix(self, group: GroupTerm, frame: pd.DataFrame) -> sparse.csr_array:
        """Return the (row, level) design matrix of `group` for `frame`. A row of an unseen level is all zeros."""
        levels, multiplier = self.levels[group.name], group.get_multiplier(frame)
        level_index = levels.get_indexer(frame[group.factor])
        (rows,) = np.nonzero((level_index >= 0) & (multiplier != 0))
        return sparse.csr_array((multiplier[rows], (rows, level_index[rows])), (len(frame), len(levels)))

    def build_matrix(self, frame: pd.DataFrame) -> sparse.csr_array:
        """Return the (row, parameter) design matrix for the encoded `frame`.

        Its columns are `parameter_names`, then the effects of each group term. Its product with a posterior draw is
        the linear predictor without the offset.
        """
        fixed = np.zeros((len(frame), len(self.parameter_names)))
        fixed[:, 0], fixed[:, 1 : len(self.coefficients)] = 1, frame[list(self.predictors)].to_numpy(float)
        group_matrices = (self.build_group_matrix(group, frame) for group in self.groups)
        return sparse.hstack([sparse.csr_array(fixed), *group_matrices], format="csr")
