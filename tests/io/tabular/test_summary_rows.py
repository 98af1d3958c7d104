import numpy as np
import pytest

from dialectloss.io.tabular.summary_rows import find_summary_rows


@pytest.mark.parametrize(
    "row",
    [
        "Shiga,,,20942,23661,",
        "Shiga,,,3490.3,3943.5,2.32",
        "north area,,north,4505,4630,",
        "Total:,,,1,2,3",
        "米原市計,,,1,2,3",
    ],
)
def test_find_summary_rows_refuses_totals_and_means(wave, row):
    wave.save_file("units.csv", f"{wave.units.to_csv(index=False)}{row}\n")
    assert [(problem.row, "summary row" in problem.message) for problem in wave.get_problems()] == [(8, True)]


def test_find_summary_rows_accepts_random_units():
    rng = np.random.default_rng(0)
    for unit_count in [5, 8, 25, 200] * 50:
        start = rng.lognormal(6, 1, unit_count).round()
        columns = [start, (start * rng.lognormal(0, 0.2, unit_count)).round(), *rng.integers(1, 9, (2, unit_count))]
        values = np.column_stack([*columns, rng.random(unit_count).round(2)])
        assert not find_summary_rows(values, np.arange(unit_count) // 4).any()
