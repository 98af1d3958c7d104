from dataclasses import replace

import numpy as np
import pandas as pd

from dialectloss.report.sections import power


def test_power_curve_crosses_target_at_stated_difference(scenarios):
    context = scenarios["inconclusive"]
    table = pd.DataFrame({"model": "count", "effect": [0, -0.3, -0.6], "points": [0, 6, 12], "power": [0.05, 1, 1]})
    summary = context.summary | {"detectable_points": 1.2, "large_enough": True}
    tables = context.tables | {"power": table.assign(supported=table["power"])}
    section = power.build_section(replace(context, tables=tables, summary=summary))
    points, shares = next(iter(section.blocks[1].plot.lines.values()))
    assert "1.2 points" in section.answer and np.interp(0.8, shares, points) == 1.2
