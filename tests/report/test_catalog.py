import ast
import re
import tomllib
from string import Formatter

import pytest

from dialectloss import make_config
from dialectloss.checks.registry import CHECKS
from dialectloss.config.models import BUILT_IN_MODELS
from dialectloss.core.applicability import SKIP_REASONS
from dialectloss.core.resources import PACKAGE_DIRECTORY
from dialectloss.data import unit_statistics
from dialectloss.report.catalog import CODE_SPAN, LOCALES_DIRECTORY, create_catalog, load_messages, read_messages
from dialectloss.report.references import get_citations
from dialectloss.report.sections.data import NOTICES_SHOWN_ELSEWHERE

ENGLISH, JAPANESE = load_messages("en"), load_messages("ja")
LABELS = create_catalog(
    make_config({"units": {"file": "u.csv"}, "loss": {"column": "y"}, "exposure": {"column": "x"}})
).shared_values


def test_labels_replace_default_nouns_throughout_page(scenarios, override_config, read_page):
    labels = {"exposure": "tourism", "lost": "Irish", "place": "county", "places": "counties", "word": "domain"}
    page = read_page(override_config(scenarios["fragile"], labels=labels))
    assert "use of Irish" in page.text["answer"] and "Small county A" in page.text["maps"]
    assert "Which domains?" in page.text["words"] and "tourism" in page.text["methods"]
    prose = page.text["outside code"].replace("real people or places", "").replace("lasting public place", "")
    assert not re.findall(r"\b(?:places?|units?|words?|dialect|growth|exposure)\b", prose, re.IGNORECASE)


def get_placeholders(template):
    return {name for _, name, _, _ in Formatter().parse(template) if name}


def test_catalogs_have_same_keys_and_placeholders():
    """Japanese has no singular forms and no capitalized labels."""

    def collect_placeholders(templates):
        required = {
            key: template for key, template in templates.items() if not key.endswith("_one") or key == "page.models_one"
        }
        return {key: get_placeholders(template) - set(LABELS) for key, template in required.items()}

    assert collect_placeholders(ENGLISH) == collect_placeholders(JAPANESE)


def test_japanese_catalog_uses_academic_register():
    for key, template in JAPANESE.items():
        prose = CODE_SPAN.sub("", re.sub(r"\{\w+\}", "", template))
        assert not re.search(
            r"[a-z]+ [a-z]+ [a-z]+|(です|ます)[。が]|ません|ください|標本|読み|95%区間|[；;\[]|_", prose
        ), key


def test_english_catalog_uses_placeholders_for_labelled_nouns():
    for key, template in ENGLISH.items():
        prose = CODE_SPAN.sub("", re.sub(r"\{\w+\}", "", template))
        if not key.startswith(("label.", "page.simulated", "checklist.")):
            assert not re.search(r"\b(places?|units?|words?|dialect|growth|exposure)\b", prose, re.IGNORECASE), key


def test_english_catalog_has_singular_form_of_each_count():
    never_one = {"against.more", "leave_one_out.when_many", "page.first_rows", "power.method", "manuscript.all_units"}
    never_one |= {"group_curves.largest"}
    counted_plural = re.compile(r"\{count\} (\w+ ){0,2}?(\w+s\b|\{\w+s\}|people)")
    plurals = {key for key, template in ENGLISH.items() if counted_plural.search(template)}
    assert "diagnostics.refits" in plurals
    assert not {key for key in plurals - never_one if f"{key}_one" not in ENGLISH and not key.endswith("_one")}


def test_catalog_covers_every_model_check_and_reason():
    expected = {f"{check}.{part}" for check in CHECKS for part in ("title", "name")}
    expected |= {
        f"{name}.{part}" for name, check in CHECKS.items() if check.in_verdict for part in ("title", "why", "when")
    }
    expected |= {f"{prefix}.model.{model}" for model in BUILT_IN_MODELS for prefix in ("code", "methods")}
    expected |= {f"code.reason.{reason}" for reason in SKIP_REASONS}
    expected |= {f"code.excluded.{reason.replace(' ', '_')}" for reason in unit_statistics.EXCLUSION_REASONS}
    assert not expected - set(ENGLISH)


def test_catalog_covers_every_notice_and_its_values():
    value_names = {}
    for path in PACKAGE_DIRECTORY.rglob("*.py"):
        for call in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(call, ast.Call) and getattr(call.func, "attr", "") == "add_notice":
                value_names[getattr(call.args[0], "value", None)] = {keyword.arg for keyword in call.keywords}
    conditions = re.findall(
        r'"(\w+)"\]? ?[:=] \(', (PACKAGE_DIRECTORY / "data" / "notices.py").read_text(encoding="utf-8")
    )
    value_names |= {kind: set() for kind in conditions}
    assert {"leverage", "islands", "no_loss"} <= set(value_names)
    for kind in set(value_names) - {None, *NOTICES_SHOWN_ELSEWHERE}:
        templates = [template for key, template in ENGLISH.items() if key.split(".")[:2] == ["notice", kind]]
        assert templates and get_placeholders(" ".join(templates)) <= value_names[kind] | {"units", *LABELS}, kind


def test_catalog_citations_match_references():
    cited = {
        name
        for template in ENGLISH.values()
        for name in get_placeholders(template)
        if re.fullmatch(r"[a-z]+\d{4}", name)
    }
    assert cited | {"kruschke2021"} == set(get_citations())


def test_japanese_page_has_identifiers_only_as_code(scenarios, override_config, read_page):
    for kind, context in scenarios.items():
        page = read_page(override_config(context, language="ja"))
        prose = page.text["outside code"].replace(page.text["references"], "")
        assert not re.findall(r"exposure|log_n|young|simulated|lineage|count|base|nan|None", prose), kind


def test_catalogs_define_each_key_in_the_same_file():
    english, japanese = (
        {path.name: set(tomllib.loads(path.read_text("utf-8"))) for path in (LOCALES_DIRECTORY / language).iterdir()}
        for language in ("en", "ja")
    )
    assert "answer" in english["answer.toml"] and english == japanese


def test_read_messages_merges_tables_across_files_and_rejects_duplicate_keys(tmp_path):
    (tmp_path / "a.toml").write_text('[column]\nmean = "Estimate"')
    (tmp_path / "b.toml").write_text('[column]\nrate = "Rate"')
    assert read_messages(tmp_path) == {"column.mean": "Estimate", "column.rate": "Rate"}
    (tmp_path / "c.toml").write_text('[column]\nmean = "Mean"')
    with pytest.raises(ValueError, match=r"'column\.mean' in .*c\.toml"):
        read_messages(tmp_path)
