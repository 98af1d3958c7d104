import pandas as pd
import pytest
from scipy import stats

from dialectloss.config.models import BUILT_IN_MODELS, ModelsConfig
from dialectloss.results.readings import add_readings, build_checks_table, build_lead_model
from dialectloss.results.verdict import decide_verdict, explain_disagreement, explain_scale_conflict

POINTS_PER_LOGIT = 20


def _make_row(model, mean, sd=0.1, **columns):
    """Make a slope's row. A `mean` of None gives a fit that failed its gate."""
    spec = BUILT_IN_MODELS.get(model, BUILT_IN_MODELS["base"])
    names = {"model": model, "term": spec.focal_term}
    if mean is None:
        return names | {"status": "fail", **columns}
    lower, upper = stats.norm(mean, sd).interval(0.95)
    points = stats.norm(POINTS_PER_LOGIT * mean * spec.loss_sign, POINTS_PER_LOGIT * sd)
    return {
        **names,
        **{"status": "pass", "mean": mean, "lower": lower, "upper": upper, "mcse_lower": 0.003, "mcse_upper": 0.003},
        **{"sd": sd, "p_positive": stats.norm.cdf(mean / sd)},
        **{"points": points.mean(), "points_lower": points.ppf(0.025), "points_upper": points.ppf(0.975)},
        "points_bound": stats.foldnorm(abs(mean) / sd, scale=points.std()).ppf(0.95),
        **columns,
    }


def _make_lead(lead="base", sd=0.1, **means):
    config = ModelsConfig(lead=lead, models={"mine": {"response": "loss"}})
    return build_lead_model(config, pd.DataFrame([_make_row(name, mean, sd) for name, mean in means.items()]))


def _build_checks(lead, **checks):
    return build_checks_table(
        lead, {name: add_readings(lead, name, pd.DataFrame(rows)) for name, rows in checks.items()}
    )


def _decide(lead, curve=None, negligible_points=2, overall_loss=50, **checks):
    curve = curve and pd.DataFrame([curve])
    return decide_verdict(lead, _build_checks(lead, **checks), curve, negligible_points, overall_loss)


def _list_against(result):
    return [(row["check"], row["model"], row["case"], row["points_to"]) for row in result["against"]]


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("model", "mean", "sd", "reading"),
    [
        ("base", 0.3, 0.1, "holds"),
        ("base", 0.1, 0.02, "holds"),
        ("base", 0.18, 0.1, "holds"),  # its 95% interval includes 0
        ("base", 0.17, 0.1, "borderline"),
        ("base", 0.16, 0.1, "borderline"),
        ("base", 0.15, 0.1, "shrinks"),
        ("spatial", 0.21, 0.2, "wider"),
        ("spatial", 0.19, 0.2, "shrinks"),
        ("base", -0.01, 0.1, "reverses"),
        ("base", -0.5, 0.1, "reverses"),
        ("covariate", -0.2, 0.1, "reverses"),  # a bound is at 0, but on the other sign
        ("count", -0.3, 0.1, "holds"),
        ("count", -0.06, 0.1, "wider"),
        ("count", -0.04, 0.1, "shrinks"),
        ("count", 0.3, 0.1, "reverses"),
    ],
)
def test_classify_row_gives_reading(sign, model, mean, sd, reading):
    lead = _make_lead(base=0.4 * sign, count=-0.1 * sign)
    assert lead.classify_row("merged", pd.Series(_make_row(model, mean * sign, sd))) == reading


@pytest.mark.parametrize(
    ("lead", "expected_verdict", "direction"),
    [
        (_make_lead(base=None, count=-0.5), "withheld", None),
        (_make_lead(count=-0.5), "withheld", None),
        (_make_lead(base=0.04, sd=0.01), "negligible", "more_loss"),
        (_make_lead(base=-0.15), "inconclusive", "less_loss"),
        (_make_lead(base=0.4, spatial=0.2, count=-0.4), "supported", "more_loss"),
        (_make_lead(base=-0.4, count=0.4), "supported", "less_loss"),
        (_make_lead(base=0.4, count=-0.1), "fragile", "more_loss"),
        (_make_lead(base=0.4, spatial=None), "fragile", "more_loss"),
        (_make_lead(base=0.515, covariate=-0.2), "fragile", "more_loss"),
        (_make_lead(base=0.4, diversity=None, lineage=0.0, mine=-0.5), "supported", "more_loss"),
        (_make_lead("count", count=-0.4, base=0.01, spatial=None), "supported", "more_loss"),
        (_make_lead("count", count=-0.4, base=0.4, covariate=-0.01), "fragile", "more_loss"),
        (_make_lead("count", count=-0.1, base=0.4), "inconclusive", "more_loss"),
    ],
)
def test_verdict_follows_main_models(lead, expected_verdict, direction):
    result = _decide(lead)
    assert (result["verdict"], result["direction"]) == (expected_verdict, direction)


def test_verdict_names_unit_only_if_full_fit_holds():
    rows = [_make_row("base", 0.1, case="A"), _make_row("base", 0.4, case="B"), _make_row("count", -0.01, case="C")]
    result = _decide(_make_lead(base=0.4, count=-0.1), leave_one_out=rows)
    assert [(row["model"], row["case"], row["reading"]) for row in result["not_holding"]] == [
        ("count", "", "wider"),
        ("base", "A", "shrinks"),
    ]
    assert _list_against(result) == [
        ("model", "count", "", "inconclusive"),
        ("leave_one_out", "base", "A", "inconclusive"),
    ]


def test_verdict_names_sole_source_of_variation():
    rows = [_make_row("base", 0.4, case="A"), {"model": "base", "case": "B", "status": "skipped"}]
    result = _decide(_make_lead(base=0.4), leave_one_out=rows)
    assert (result["verdict"], _list_against(result)) == ("fragile", [("leave_one_out", "base", "B", "inconclusive")])
    assert result["not_holding"][0]["reading"] == "no_variation"


def test_inconclusive_verdict_names_unit_that_hides_link():
    rows = [_make_row("count", 0.01, case="A"), _make_row("count", -0.6, case="town"), _make_row("base", 0.6, case="B")]
    result = _decide(
        _make_lead("count", count=0.02, base=0.1), leave_one_out=rows, normal_scores=[_make_row("count", -0.6, case="")]
    )
    assert result["verdict"] == "inconclusive"
    assert _list_against(result) == [
        ("leave_one_out", "count", "town", "more_loss"),
        ("normal_scores", "count", "", "more_loss"),
    ]


COUNTED = (
    "influential_pair",
    "straightlining",
    "merged",
    "subsets",
    "normal_scores",
    "adjusted",
    "blanks_as_no",
    "precision",
    "other_loss",
)


@pytest.mark.parametrize("check", [*COUNTED, "merge_thresholds", "leave_district_out", "birth_cuts", "prior_refits"])
def test_verdict_counts_only_declared_refits(check):
    expected_verdict = "fragile" if check in COUNTED else "supported"
    assert _decide(_make_lead(base=0.4), **{check: [_make_row("base", -0.1, case="x")]})["verdict"] == expected_verdict
    count_lead = _make_lead("count", base=0.4, count=-0.4)
    if check not in ("precision", "other_loss"):  # these refit base alone
        assert _decide(count_lead, **{check: [_make_row("count", 0.1, case="x")]})["verdict"] == expected_verdict
    assert _decide(count_lead, **{check: [_make_row("base", -0.1, case="x")]})["verdict"] == "supported"


FLAT = {"status": "pass", "swing": 7.9, "span": 4, "bends": True}


@pytest.mark.parametrize(
    ("arguments", "expected_verdict"),
    [
        ({"curve": FLAT, "merged": [_make_row("count", 0.09, case="5")]}, "negligible"),
        ({"curve": {"status": "skipped"}}, "negligible"),
        ({"negligible_points": 0.5}, "inconclusive"),
        ({"merged": [_make_row("count", 0.11, case="5")]}, "inconclusive"),
        ({"merged": [_make_row("count", None, case="5")]}, "inconclusive"),
        ({"curve": FLAT | {"swing": 8.1}}, "inconclusive"),
        ({"curve": {"status": "fail"}}, "inconclusive"),
    ],
)
def test_negligible_verdict_requires_small_refits_and_flat_curve(arguments, expected_verdict):
    result = _decide(_make_lead("count", count=-0.01, sd=0.02), **arguments)
    assert result["verdict"] == expected_verdict
    assert result["wide"] == ("negligible_points" in arguments)
    assert ("curve" in [row["check"] for row in result["against"]]) == (arguments.get("curve", {}).get("swing") == 8.1)


@pytest.mark.parametrize(
    ("base", "count", "old_slope", "baseline", "reason"),
    [
        (0.4, -0.4, -0.5, 0.4, None),
        (0.4, -0.1, 0.0, 0.4, "exact_losses"),
        (0.4, -0.1, -0.5, 0.0, "elders_differed"),
        (0.4, -0.1, -0.5, 0.4, "exact_losses"),
        (0.4, 0.4, 0.0, 0.4, "unexplained"),
    ],
)
def test_explain_disagreement_gives_reason(base, count, old_slope, baseline, reason):
    lead = _make_lead("count", base=base, count=count)
    checks = _build_checks(lead, baseline=[_make_row("base", baseline, case="")])
    result = explain_disagreement(lead, checks, pd.DataFrame([_make_row("count", old_slope, term="exposure")]))
    assert result == (reason and {"models": ["base"], "reason": reason})


@pytest.mark.parametrize(
    ("slope", "points", "old_slope", "expected"),
    [
        (-0.4, (4, 12), -0.5, ("supported", None)),
        (0.4, (-4, 4), -0.5, ("inconclusive", "clearly")),
        (0.0, (3, 7), -0.5, ("inconclusive", "clearly")),
        (0.4, (3, 7), -0.9, ("inconclusive", "clearly")),
        (-0.25, (-1, 9), 0.1, ("inconclusive", "possibly")),
    ],
)
def test_verdict_is_clear_only_if_slope_and_points_agree(slope, points, old_slope, expected):
    row = _make_row("count", slope, points_lower=points[0], points_upper=points[1], points_bound=12)
    estimates = pd.DataFrame([row, _make_row("count", old_slope, term="exposure")])
    lead = build_lead_model(ModelsConfig(lead="count"), estimates)
    assert (_decide(lead)["verdict"], explain_scale_conflict(lead, estimates)) == expected


@pytest.mark.parametrize(("mean", "sd", "expected"), [(-0.21, 0.3, "supported"), (-0.19, 0.02, "fragile")])
def test_verdict_requires_half_the_slope_without_the_influential_pair(mean, sd, expected):
    rows = [_make_row("count", mean, sd, case="")]
    assert _decide(_make_lead("count", count=-0.4), influential_pair=rows)["verdict"] == expected


@pytest.mark.parametrize(("overall_loss", "bound", "expected"), [(-30, 2, "negligible"), (95, 0.5, "supported")])
def test_negligible_bound_is_at_most_a_tenth_of_what_remains(overall_loss, bound, expected):
    result = _decide(_make_lead("count", count=-0.05, sd=0.01), overall_loss=overall_loss)
    assert (result["negligible_bound"], result["verdict"]) == (pytest.approx(bound), expected)


def test_inconclusive_verdict_ignores_refit_that_holds_without_being_clear():
    result = _decide(_make_lead("count", count=-0.15), merged=[_make_row("count", -0.18, case="5")])
    assert (result["verdict"], result["against"]) == ("inconclusive", [])
