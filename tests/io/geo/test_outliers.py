import numpy as np
import pandas as pd
import pytest

from dialectloss.core.errors import ValidationReport
from dialectloss.io.geo.outliers import check_positions


def check_points(points):
    report = ValidationReport()
    positions = pd.DataFrame(points, [f"U{index}" for index in range(len(points))], ["longitude", "latitude"])
    check_positions(positions, "units.csv", report)
    return [problem.message for problem in report.problems], [notice.units for notice in report.notices]


def generate_points(centre, count=12, sd=0.1, seed=1):
    return np.random.default_rng(seed).normal(centre, sd, (count, 2))


@pytest.mark.parametrize("centre", [(8.3, 47.3), (47, 42), (-70, -33)])
@pytest.mark.parametrize("swapped_count", [1, 3, 6])
def test_check_positions_rejects_swapped_points(centre, swapped_count):
    points = generate_points(centre)
    points[:swapped_count] = points[:swapped_count, ::-1]
    (message,), notices = check_points(points)
    assert "swapped" in message and message.count("U") == swapped_count and not notices


@pytest.mark.parametrize("signs", [(-1, 1), (1, -1), (-1, -1)])
def test_check_positions_rejects_wrong_signs(signs):
    points = generate_points((-70, -33))
    points[4] *= signs
    assert check_points(points)[0][0].startswith("A sign looks wrong for U4,")


@pytest.mark.parametrize("point", [(-1.5, 52), (30, 10)])
def test_check_positions_only_notes_other_remote_points(point):
    assert check_points(np.vstack([point, generate_points((1.5, 52))])) == ([], [("U0",)])


@pytest.mark.parametrize("seed", range(20))
def test_check_positions_accepts_ordinary_surveys(seed):
    two_regions = np.vstack([generate_points((136, 35), seed=seed), generate_points((131, 33), seed=seed)])
    around_diagonal = generate_points((44, 44), 200, 2, seed)
    assert check_points(two_regions) == check_points(around_diagonal) == ([], [])
