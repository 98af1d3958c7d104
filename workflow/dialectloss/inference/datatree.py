"""Convert a fit's draws to and from an xarray DataTree in ArviZ's schema."""

import numpy as np
import xarray as xr

from dialectloss.core.applicability import NotApplicableError
from dialectloss.core.paths import FORMAT_VERSION
from dialectloss.inference.fit import NutsFit
from dialectloss.inference.posterior import Posterior
from dialectloss.inference.result import FitResult
from dialectloss.model.design import Design

SAMPLE_DIMENSIONS = ("chain", "draw")


def load_posterior(design: Design, fit: FitResult) -> Posterior:
    """Return the draws of `fit` for `design`. Raise NotApplicableError unless the fit passed its gate."""
    if fit.status != "pass" or fit.draws is None:
        raise NotApplicableError(fit.reason or "model_failed")
    stored = fit.draws()["posterior"]
    variable_names, _ = _assign_variable_names(design)
    return Posterior(design, np.dstack([stored[name].to_numpy() for name in variable_names.values()]))


def _assign_variable_names(design: Design) -> tuple[dict[str, str], dict[str, str]]:
    """Return distinct netCDF names for the parameters and group effects, and for each group's dimension of levels.

    A user's column can have any name, such as people/km2. HDF5 reads a slash or a lone dot as a path and a NUL as the
    end, and h5netcdf removes its own prefix for non-coordinate variables.
    """
    taken = {*SAMPLE_DIMENSIONS, ".", ".."}

    def assign_name(name: str) -> str:
        name = name.replace("/", "∕").replace("\0", "␀").replace("_nc4_non_coord_", "_nc4-non-coord_")
        while name in taken:
            name += "_"
        taken.add(name)
        return name

    dimensions = {group: assign_name(f"level_{group}") for group in design.group_names}
    names = (*design.parameter_names, *(f"effect_{group}" for group in design.group_names))
    return {name: assign_name(name) for name in names}, dimensions


def build_datatree(result: NutsFit, simulated: bool) -> xr.DataTree:
    """Return the draws and sampler statistics of `result`, marked with its gate status and with `simulated`."""
    run, posterior, design = result.run, result.run.posterior, result.run.posterior.design
    variable_names, level_dimensions = _assign_variable_names(design)
    coordinates = {name: np.arange(size) for name, size in zip(SAMPLE_DIMENSIONS, run.energy.shape, strict=True)}
    attributes = {"format_version": FORMAT_VERSION, "gate": result.status, "simulated": int(simulated)}
    variables: dict[str, object] = {
        variable_names[term]: (SAMPLE_DIMENSIONS, posterior[term]) for term in design.parameter_names
    }
    for group, levels in design.levels.items():
        # CmdStan wrote seven digits, which single precision holds.
        variables[variable_names[f"effect_{group}"]] = xr.DataArray(
            posterior[f"effect_{group}"].astype(np.float32),
            dims=(*SAMPLE_DIMENSIONS, level_dimensions[group]),
            coords={level_dimensions[group]: levels.to_numpy(object)},
        )
    statistics = {
        "diverging": run.divergent.astype(bool),
        "tree_depth": run.treedepth.astype(np.int16),
        "n_steps": run.leapfrog_steps.astype(np.int32),
        "energy": run.energy,
    }
    return xr.DataTree.from_dict(
        {
            "/": xr.Dataset(attrs=attributes),
            "posterior": xr.Dataset(variables, coordinates, attributes),
            "sample_stats": xr.Dataset(
                {name: (SAMPLE_DIMENSIONS, values) for name, values in statistics.items()}, coordinates
            ),
        }
    )
