"""Detects units whose coordinates are implausible given those of the other units."""

import numpy as np
import pandas as pd

from dialectloss.core.errors import ValidationReport, format_list

EARTH_RADIUS_KM = 6371
# A unit is remote if it is this many core radii from the core's centre, and at least MIN_REMOTE_KM.
REMOTE_RADII = 10
MIN_REMOTE_KM = 30
# A survey may straddle the equator or the prime meridian, so only a greater distance suggests a wrong sign.
MIN_SIGN_ERROR_KM = 1000
MAX_CENTRE_CANDIDATES = 100


def check_positions(positions: pd.DataFrame, file: str, report: ValidationReport) -> None:
    """Report units that lie far from the rest.

    The core of the survey is the smallest circle around one unit that contains half of the units. A remote unit
    that would lie near the core with its axes swapped, or a sign changed, is an error. Other remote units get a
    notice, if they are few: a survey may well include a distant island or a diaspora community.

    Parameters
    ----------
    positions
        The columns longitude and latitude, in degrees, indexed by unit id.
    file
        The source of `positions`, for messages.
    """
    if len(positions) < 4:
        return
    points = positions[["longitude", "latitude"]].to_numpy()
    centre, radius = _find_core(points)
    distance = _compute_distance(points, centre)
    is_remote = distance > max(REMOTE_RADII * radius, MIN_REMOTE_KM)
    corrections = [
        (points[:, ::-1], 0, "Longitude and latitude look swapped", "Exchange the two"),
        *(
            (points * signs, MIN_SIGN_ERROR_KM, "A sign looks wrong", "West and south are negative. Correct the sign")
            for signs in ([-1, 1], [1, -1], [-1, -1])
        ),
    ]
    for corrected, min_distance, diagnosis, remedy in corrections:
        is_explained = _compute_distance(corrected, centre) < distance / REMOTE_RADII
        if (is_wrong := is_remote & is_explained & (distance > min_distance)).any():
            message = (
                f"{diagnosis} for {format_list(positions.index[is_wrong])}, "
                f"which would be {distance[is_wrong].max():,.0f} km from the other places."
            )
            report.add_error(file, message, f"{remedy} there or, if those are right, in the other places.")
            is_remote &= ~is_wrong
    # Distance to the nearest non-remote unit, so that the sparse fringe of a dense core is not reported.
    if 0 < is_remote.sum() <= len(points) / 4:
        gaps = np.array([_compute_distance(points[~is_remote], point).min() for point in points[is_remote]])
        if (is_isolated := gaps > np.maximum(distance[~is_remote].max() * 2, MIN_REMOTE_KM)).any():
            kilometres = round(gaps[is_isolated].max())
            text = f"Up to {kilometres:,} km from the other places, so check for a namesake or a typo: {{units}}."
            report.add_notice("remote_units", text, positions.index[is_remote][is_isolated])


def _find_core(points: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the centre and the radius in km that hold half of `points` most tightly (least median of distances)."""
    candidates = points[:: -(-len(points) // MAX_CENTRE_CANDIDATES)]
    radii = [np.sort(_compute_distance(points, centre))[(len(points) - 1) // 2] for centre in candidates]
    return candidates[np.argmin(radii)], min(radii)


def _compute_distance(points: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """Return the haversine distance in km from `origin` to `points`, as longitude and latitude of shape (n, 2)."""
    (longitude, latitude), (origin_longitude, origin_latitude) = np.radians(points).T, np.radians(origin)
    haversine = (
        np.sin((latitude - origin_latitude) / 2) ** 2
        + np.cos(latitude) * np.cos(origin_latitude) * np.sin((longitude - origin_longitude) / 2) ** 2
    )
    return 2 * EARTH_RADIUS_KM * np.arcsin(np.sqrt(np.clip(haversine, 0, 1)))
