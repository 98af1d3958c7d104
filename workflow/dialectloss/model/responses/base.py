"""The interface of a response."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from dialectloss.config.models import ModelSpec
from dialectloss.data.study import Study
from dialectloss.model.families.base import Family


class ResponseRows(NamedTuple):
    """The rows of a response and their likelihood.

    `rows` has `unit`, the family's columns, and the predictors that are specific to the response. Rows that are people
    also have `respondent`, their index in the Study, through which a formula reaches the respondents' columns.
    """

    rows: pd.DataFrame
    family: Family


@dataclass(frozen=True)
class Response:
    """How a response declared in `RESPONSE_SPECS` is built from the data.

    Attributes
    ----------
    build_rows
        Builds the rows of a model from a study, or raises NotApplicableError if the study lacks them. It may omit a
        costly column that the model's formula does not name.
    retained_columns
        Columns of the rows that the estimands need, and that the design keeps even if the formula does not name them.
    internal_columns
        Columns of the rows that are not meant as predictors. A formula cannot name a user's column of such a name.
    """

    build_rows: Callable[[Study, ModelSpec], ResponseRows]
    retained_columns: tuple[str, ...] = ()
    internal_columns: tuple[str, ...] = ()
