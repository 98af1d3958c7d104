"""The files under paper/, compiled by TeX."""

import re
import shutil
import subprocess
from dataclasses import replace

import pytest

from dialectloss.report.comparison_report import ComparisonContext, build_comparison_document
from dialectloss.report.wave_report import build_wave_document
from dialectloss.report.writers import latex
from dialectloss.storage.wave import StoredWave

PREAMBLES = {
    "pdflatex": r"\documentclass{article}\usepackage{natbib}",
    "lualatex": r"\documentclass{article}\usepackage{luatexja}",
}


@pytest.fixture
def compile_latex(require_resource, tmp_path):
    """Compile a document's `body` twice, and return its text. A TeX error, overflow or bad reference fails the test."""

    def run(*command):
        require_resource(shutil.which(command[0]), f"{command[0]} is not installed")
        process = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace", timeout=600)
        assert process.returncode == 0, process.stdout[-3000:]
        return process.stdout

    def compile_body(body, engine="pdflatex"):
        source = rf"{PREAMBLES[engine]}\usepackage{{array,booktabs,longtable}}\begin{{document}}{body}\end{{document}}"
        (tmp_path / "main.tex").write_text(source, encoding="utf-8")
        command = (engine, "-interaction=nonstopmode", "-halt-on-error", "main")
        run(*command)
        if r"\bibliography" in body:
            run("bibtex", "main")
            run(*command)
        assert not re.findall(
            r"Overfull \\hbox.*\n.*|.*(?:undefined (?:references|citations)|multiply).*", run(*command)
        )
        return " ".join(run("pdftotext", "-layout", "main.pdf", "-").split())

    return compile_body


def write_paper_files(document, directory):
    for name, content in latex.render_files(document, {}).items():
        (path := directory / name.removeprefix("paper/")).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def input_tables(directory):
    return "".join(rf"\input{{{directory.name}/tables/{path.stem}}}" for path in sorted(directory.glob("tables/*")))


def use_latin_names(context):
    """pdfLaTeX has no glyphs for some of the units' names."""
    units = context.tables["units"]
    names = units["name"].where(units["name"].str.fullmatch("[ -ÿ]+"), "Llanfairpwllgwyngyllgogerych-" + units["unit"])
    return replace(context, tables=context.tables | {"units": units.assign(name=names)})


def test_to_latex_key_is_injective_and_keeps_ordinary_names():
    assert [latex.to_latex_key(name) for name in ("2015", "spring 2015", "wave_2", "第1回")] == [
        *("2015", "spring 2015", "wave_2", "第1回")
    ]
    keys = [latex.to_latex_key(name) for name in ("a b", "a  b", "a%b", "a+25+b", "a,b", r"a\b{")]
    assert len(set(keys)) == len(keys) and not re.search(r"[%,\\{]|  ", "".join(keys))


@pytest.mark.parametrize("language", ["en", "ja"])
def test_methods_cite_every_reference_by_command(context, override_config, language):
    document = build_wave_document(override_config(context, language=language))
    methods = latex.render_methods(document)
    assert set(re.findall(r"\\citep\{([a-z]+\d+)\}", methods)) == {item.key for item in document.manuscript.references}
    assert "et al." not in methods and "vehtari2021" in methods


def test_two_waves_compile_together(wave_contexts, compile_latex, tmp_path):
    documents = {
        name: build_wave_document(use_latin_names(context))
        for name, context in zip("ab", wave_contexts.values(), strict=True)
    }
    for name, document in documents.items():
        write_paper_files(document, tmp_path / name)
    first, second = (latex.to_latex_key(wave) for wave in wave_contexts)
    body = rf"""\input{{a/numbers}}\input{{b/numbers}}\raggedright
        last=\dlOverallLoss; first=\dlvalue{{{first}}}{{OverallLoss}};
        {{\dlwave{{{first}}} switched=\dlOverallLoss;}} restored=\dlOverallLoss;
        second=\dlvalue{{{second}}}{{OverallLoss}};
        tables=\ref{{tab:units}},\ref{{tab:{first}:units}},\ref{{tab:{second}:units}};

        \dlResults \input{{a/methods}}\input{{a/tables/units}}\input{{b/tables/units}}
        \bibliographystyle{{plainnat}}\bibliography{{a/references}}"""
    text = compile_latex(body)
    loss_a, loss_b = (f"{context.summary['overall_loss']['mean']:.1f}" for context in wave_contexts.values())
    assert loss_a != loss_b
    assert f"last={loss_b}; first={loss_a}; switched={loss_a}; restored={loss_b}; second={loss_b};" in text
    assert "tables=1,1,2;" in text and "Vehtari et al., 2021" in text and "The data are simulated" in text


def test_comparison_compiles_beside_wave(wave_contexts, comparison_paths, compile_latex, tmp_path):
    stored, contexts = (
        StoredWave(comparison_paths),
        {name: use_latin_names(item) for name, item in wave_contexts.items()},
    )
    write_paper_files(build_wave_document(contexts["example"]), tmp_path / "a")
    document = build_comparison_document(ComparisonContext(contexts, stored.tables), stored.config)
    write_paper_files(document, tmp_path / "c")
    body = r"""\input{a/numbers}\input{c/numbers}\raggedright \dlUnits;\dlComparisonEarlier;\dlComparisonResults
        \input{c/methods}\bibliographystyle{plainnat}\bibliography{c/references}"""
    assert compile_latex(body + input_tables(tmp_path / "c")).startswith("10;example;The data are simulated")


def test_later_wave_does_not_inherit_macros(scenarios, compile_latex, tmp_path):
    write_paper_files(build_wave_document(scenarios["supported"]), tmp_path / "a")
    write_paper_files(build_wave_document(scenarios["no places"]), tmp_path / "b")
    body = r"\input{a/numbers}\input{b/numbers}\ifdefined\dlVerdict stale\fi \dlvalue{example}{Verdict}"
    assert compile_latex(body).startswith("supported")


def test_english_tables_fit_article(context, compile_latex, tmp_path):
    write_paper_files(build_wave_document(use_latin_names(context)), tmp_path / "a")
    assert "Simulated data" in compile_latex(input_tables(tmp_path / "a"))


@pytest.mark.slow
def test_japanese_files_compile_and_fit_article(scenarios, override_config, compile_latex, tmp_path):
    write_paper_files(build_wave_document(override_config(scenarios["long names"], language="ja")), tmp_path / "a")
    body = (
        r"\input{a/numbers}\raggedright\dlResults \input{a/methods}\bibliographystyle{plain}\bibliography{a/references}"
    )
    assert "頑健ではない" in compile_latex(body + input_tables(tmp_path / "a"), "lualatex").replace(" ", "")


@pytest.mark.slow
def test_example_tables_fit_article(example_run, compile_latex, tmp_path):
    shutil.copytree(example_run / "results/example/paper", tmp_path / "a")
    assert compile_latex(input_tables(tmp_path / "a")).count("Simulated data") > 40
