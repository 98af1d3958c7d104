"""LaTeX writer: macro definitions, the methods with their bibliography, and tables."""

import re
from collections.abc import Mapping, Sequence
from string import Template

from dialectloss.core.paths import COMPARISON_DIRECTORY, FORMAT_VERSION
from dialectloss.report.blocks import Document, Table
from dialectloss.report.catalog import CODE_SPAN, mark_as_code
from dialectloss.report.figures.drawing import RenderedFigure
from dialectloss.report.writers.column_widths import (
    MAX_UNBROKEN_WIDTH,
    UNBREAKABLE_RUN,
    distribute_width,
    measure_character,
    measure_columns,
)

ZERO_WIDTH_SPACE = "\u200b"
ESCAPES = str.maketrans(
    {
        **{character: "\\" + character for character in "&%$#_{}"},
        # After the \\ that ends a row, these would be parsed as its options.
        **{character: f"{{{character}}}" for character in "[]*"},
        **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
        **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"},
        **{"−": r"\ensuremath{-}", "φ": r"\ensuremath{\phi}", "∞": r"\ensuremath{\infty}"},
        **{"☑": "{[}x{]}", "☐": "{[}~{]}", "≥": r"\ensuremath{\geq}", "≤": r"\ensuremath{\leq}"},
        **dict.fromkeys(map(chr, [*range(32), 127]), " "),
        ZERO_WIDTH_SPACE: r"\linebreak[0]{}",
    }
)

LINE_WIDTH = 345  # points, in `article` at 10 pt. Columns are fractions of \linewidth, so they grow with it.
# For each font size in points, from the preferred one: the width of an em of Computer Modern, and \tabcolsep.
TABLE_SIZES = {8: (8.5, 3), 7: (8.0, 2), 6: (7.4, 1.5), 5: (6.85, 1.5)}

# Before a wave's definitions. \dlwave{} undefines the previous wave's macros, so that none of its values remains.
WAVE_PROLOGUE = r"""\makeatletter
\providecommand\dl@names{}
\providecommand\dl@use[2]{\@ifundefined{dl@#1@#2}{\dl@NoSuchWaveOrMacro}{\csname dl@#1@#2\endcsname}}
\providecommand\dlvalue[2]{\dl@use{#1}{#2}}
\@namedef{dl@@names}{}
\providecommand\dlwave[1]{%
  \@for\dl@name:=\dl@names\do{\expandafter\let\csname dl\dl@name\endcsname\@undefined}%
  \edef\dl@names{\dl@use{#1}{names}}%
  \@for\dl@name:=\dl@names\do{\expandafter\edef\csname dl\dl@name\endcsname{\noexpand\dlvalue{#1}{\dl@name}}}}
\dlwave{}
\makeatother"""
# After them: store each under the wave's key.
WAVE_EPILOGUE = Template(r"""\makeatletter
\def\dl@names{$names}
\expandafter\let\csname dl@$key@names\endcsname\dl@names
\@for\dl@name:=\dl@names\do{\expandafter\let\csname dl@$key@\dl@name\expandafter\endcsname\csname dl\dl@name\endcsname}
\makeatother""")
CITATION_PROLOGUE = r"\ifdefined\parencite\providecommand\citep{\parencite}\else\providecommand\citep{\cite}\fi"


def render_files(document: Document, figures: Mapping[str, RenderedFigure]) -> dict[str, bytes]:
    """Return numbers.tex, methods.tex, references.bib and tables/, under paper/."""
    texts = {
        "numbers.tex": render_macros(document),
        "methods.tex": render_methods(document),
        "references.bib": "\n".join(reference.to_bibtex() for reference in document.manuscript.references),
        **{f"tables/{name}.tex": render_table(table, document) for name, table in document.tables.items()},
    }
    return {f"paper/{path}": text.encode() for path, text in texts.items()}


def escape_latex(text: str) -> str:
    """Escape `text`, and set its inline code in a typewriter font."""
    parts = [part.translate(ESCAPES) for part in CODE_SPAN.split(text)]
    return "".join(rf"\texttt{{{part}}}" if index % 2 else part for index, part in enumerate(parts))


def to_latex_key(wave: str) -> str:
    """Encode the name `wave` for a label or a command name. Different names give different keys."""
    return re.sub(r"[^\w. -]|(?<!\w) | (?!\w)", lambda match: f"+{ord(match[0]):X}+", wave)


def render_macros(document: Document) -> str:
    r"""Define each macro of `document` as `\dl<name>`, in alphabetical order."""
    manuscript = document.manuscript
    texts = {name: escape_latex(macro.text) for name, macro in sorted(manuscript.macros.items())}
    definitions = [rf"\newcommand{{\dl{name}}}{{{text}}}" for name, text in texts.items()]
    lines = _format_header(document, "Each number is in summary.json, with more digits.")
    if manuscript.scope == COMPARISON_DIRECTORY:  # its names are those of no wave
        return "\n".join([*lines, *definitions]) + "\n"
    key = to_latex_key(manuscript.scope)
    lines.append(rf"% Beside another wave's file, write \dlvalue{{{key}}}{{Units}}, or first \dlwave{{{key}}}.")
    epilogue = WAVE_EPILOGUE.substitute(key=key, names=",".join(texts))
    return "\n".join([*lines, WAVE_PROLOGUE, *definitions, epilogue]) + "\n"


def strip_wave_commands(latex: str, wave: str) -> str:
    """Remove from `latex`, the numbers.tex of `wave`, the commands that `render_macros` puts around the definitions."""
    names = ",".join(re.findall(r"^\\newcommand\{\\dl([A-Za-z]+)\}", latex, re.MULTILINE))
    return latex.replace(WAVE_PROLOGUE, "").replace(WAVE_EPILOGUE.substitute(key=to_latex_key(wave), names=names), "")


def render_methods(document: Document) -> str:
    r"""Render the methods of `document`, with `\citep` for each citation in parentheses."""
    text = "\n\n".join(map(escape_latex, document.manuscript.methods))
    for reference in document.manuscript.references:
        citation = escape_latex(reference.citation)
        for parenthesized in (f"({citation})", f"（{citation}）"):
            text = text.replace(parenthesized, rf"\citep{{{reference.key}}}")
    header = _format_header(document, "references.bib has the works that it cites.")
    return "\n".join([*header, CITATION_PROLOGUE, "", text]) + "\n"


def render_table(table: Table, document: Document) -> str:
    r"""Render `table` as a longtable no wider than `\linewidth`, in the largest of TABLE_SIZES at which it fits."""
    headings, rows = table.format_headings(document.messages), table.format_print_rows(document.messages)
    extents, gap_count = measure_columns(headings, rows), len(headings) - 1
    # One point is left for rounding.
    available_widths = {size: (LINE_WIDTH - 1 - 2 * gap * gap_count) / em for size, (em, gap) in TABLE_SIZES.items()}
    required_width = sum(extent.minimum for extent in extents)
    # The largest size is not worth wrapping short names for.
    preferred_width = sum(max(extent.minimum, min(extent.maximum, MAX_UNBROKEN_WIDTH)) for extent in extents)
    if preferred_width > available_widths[max(TABLE_SIZES)]:
        del available_widths[max(TABLE_SIZES)]
    size = next((size for size, width in available_widths.items() if required_width <= width), min(TABLE_SIZES))
    (em, gap), widths = TABLE_SIZES[size], distribute_width(extents, available_widths[size])
    alignments = [r"\raggedleft" if is_numeric else r"\raggedright" for is_numeric in table.is_numeric]
    column_spec = "".join(
        rf">{{{alignment}\arraybackslash}}p{{{width * em / LINE_WIDTH:.4f}\linewidth}}"
        for alignment, width in zip(alignments, widths, strict=True)
    )
    heading_cells = (
        rf"\parbox[b]{{\hsize}}{{{alignment} {cell}\strut}}"
        for alignment, cell in zip(alignments, _format_cells(headings, widths), strict=True)
    )
    header_row = r"\toprule " + " & ".join(heading_cells) + r" \\ \midrule"
    caption = escape_latex(document.format_caption(table))
    lines = [
        *_format_header(document, r"Needs \usepackage{array,booktabs,longtable}."),
        rf"{{\fontsize{{{size}}}{{{1.2 * size:g}}}\selectfont\setlength{{\tabcolsep}}{{{gap}pt}}",
        rf"\begin{{longtable}}{{@{{}}{column_spec}@{{}}}}",
        rf"\caption{{\footnotesize {caption}}}{_format_labels(table.name, document.manuscript.scope)} \\",
        header_row + r" \endfirsthead",
        header_row + r" \endhead",
        *(" & ".join(_format_cells(row, widths)) + r" \\" for row in rows),
        r"\bottomrule",
        r"\end{longtable}}",
    ]
    return "\n".join(lines) + "\n"


def _format_header(document: Document, comment: str) -> list[str]:
    notice = ["% SIMULATED DATA"] * document.is_simulated
    return [f"% Written by dialectloss, format {FORMAT_VERSION}. {comment}", *notice]


def _format_labels(table_name: str, scope: str) -> str:
    """Return the label `tab:<scope>:<name>`, and `tab:<name>` unless an earlier table in the document has it."""
    name = table_name.replace("_", "-")
    flag = rf"dl@tab:{name}\endcsname"
    short_label = rf"\ifcsname {flag}\else\expandafter\gdef\csname {flag}{{}}\label{{tab:{name}}}\fi"
    return rf"\label{{tab:{to_latex_key(scope)}:{name}}}{short_label}"


def _format_cells(cells: Sequence[str], widths: Sequence[float]) -> list[str]:
    return [escape_latex(_break_long_runs(cell, width)) for cell, width in zip(cells, widths, strict=True)]


def _break_long_runs(text: str, width: float) -> str:
    """Allow line breaks in each word of `text` that is wider than `width` ems, preferably after punctuation."""

    def break_run(match: re.Match[str]) -> str:
        if measure_run(match[0]) <= width:
            return match[0]
        pieces = re.split(r"(?<=[-_:/(\[])(?=.)", match[0])
        return ZERO_WIDTH_SPACE.join(
            piece if measure_run(piece) <= width else ZERO_WIDTH_SPACE.join(piece) for piece in pieces
        )

    def measure_run(run: str) -> float:
        return sum(measure_character(character, is_code) for character in run) - 1e-9

    parts = CODE_SPAN.split(text)
    for index, part in enumerate(parts):
        is_code = index % 2 == 1
        broken = UNBREAKABLE_RUN.sub(break_run, part)
        parts[index] = mark_as_code(broken) if is_code else broken
    return "".join(parts)
