"""Verification of a report's figures against those that its tables give."""

import io
import re
import zlib
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import shapely
from PIL import Image

from dialectloss.audit.verification import Verification
from dialectloss.core.errors import format_list
from dialectloss.core.paths import WavePaths
from dialectloss.data.study import Study
from dialectloss.report.blocks import Document
from dialectloss.report.context import ReportContext
from dialectloss.report.figures.drawing import RenderedFigure, draw_figure, export_svg, render_figure

NUMBER = re.compile(r"[+−-]?\d[\d,]*(?:\.\d+)?%?")
MAX_PDF_STREAM_BYTES = 20_000_000
MAX_PIXEL_DIFFERENCE = 64  # of 255; antialiasing differs by less between platforms


def verify_figures(paths: WavePaths, document: Document, with_files: bool, verification: Verification) -> None:
    """Draw the figures of `document` but the maps, and compare those in the report under `paths` with them.

    `with_files` compares figures/ too, which takes several times as long.
    """
    blocks = {name: block for name, block in document.figures.items() if not hasattr(block.plot, "geometry")}
    submitted_svgs, redrawn, unequal = read_svg_figures(paths.report.read_text(encoding="utf-8")), {}, []
    with verification.examine("the figures", "The numbers in the report's figures are those of the tables."):
        for name, block in blocks.items():
            if with_files:
                redrawn[name] = render_figure(block, document.watermark)
            if not block.on_page:
                continue
            svg = redrawn[name].svg if with_files else export_svg(draw_figure(block, document.watermark), name)
            if submitted_svgs.get(name) != svg:
                unequal.append(name)
                actual, expected = (_count_numbers(text) for text in (submitted_svgs.get(name, "<svg/>"), svg))
                if actual != expected:
                    shown, given = (format_list(part) or "nothing" for part in (actual - expected, expected - actual))
                    difference = f"the figure {name} shows {shown}, where the tables give {given}"
                    verification.add_differences("report.html", [difference])
    if unequal:
        verification.unchecked.append(
            f"The marks in {format_list(unequal)}, which were drawn differently here, as they may be with another "
            "matplotlib. --report DIR draws them again."
        )
    if with_files and not unequal:  # so the drawing library is the same, and the files must be too
        with verification.examine("figures/", "The PNG files, and the text of the PDF files, are those of the tables."):
            for name, figure in redrawn.items():
                _verify_files(paths, name, figure, verification)
    else:
        verification.unchecked.append("The files in figures/. --report DIR draws them again.")
    if len(blocks) < len(document.figures):
        verification.unchecked.append("The maps. --report DIR draws them again, with a point for each unit.")


def read_svg_figures(html: str) -> dict[str, str]:
    """Return the inline SVG of each figure in `html`, by name."""
    figures = re.findall(r'(?s)<figure[^<>]* id="figure-(\w+)"[^<>]*>(.*?)</figure>', html)
    return {
        name: svg for name, content in figures if (svg := content[content.find("<svg") : content.rfind("</svg>") + 6])
    }


def list_svg_texts(svg: str) -> list[str]:
    """Return the content of each text element of `svg`. Raises ValueError if it is malformed."""
    try:
        return ["".join(element.itertext()) for element in ElementTree.fromstring(svg).findall(".//{*}text")]
    except ElementTree.ParseError as error:
        raise ValueError("a figure is not valid SVG") from error


def _count_numbers(svg: str) -> Counter[str]:
    """Count the texts of `svg` that have a number, each reduced to its numbers."""
    return Counter(" ".join(numbers) for text in list_svg_texts(svg) if (numbers := NUMBER.findall(text)))


def _verify_files(paths: WavePaths, name: str, expected: RenderedFigure, verification: Verification) -> None:
    png, pdf = ((paths.figures / f"{name}.{suffix}").read_bytes() for suffix in ("png", "pdf"))
    if png != expected.png and not _is_same_image(png, expected.png):
        verification.add_differences(f"figures/{name}.png", ["it is not the figure that the tables give"])
    if pdf != expected.pdf and _extract_pdf_text(pdf) != _extract_pdf_text(expected.pdf):
        verification.add_differences(f"figures/{name}.pdf", ["its text is not that which the tables give"])


def _is_same_image(actual: bytes, expected: bytes) -> bool:
    with suppress(OSError, Image.DecompressionBombError):
        images = [Image.open(io.BytesIO(content), formats=["PNG"]) for content in (actual, expected)]
        if images[0].size == images[1].size:
            first, second = (np.asarray(image.convert("RGBA"), np.int16) for image in images)
            return bool(np.abs(first - second).max() <= MAX_PIXEL_DIFFERENCE)
    return False


def _extract_pdf_text(pdf: bytes) -> list[bytes]:
    """Return the strings that the compressed streams of `pdf` show, still encoded. Compression varies by platform."""
    strings = []
    for stream in pdf.split(b"\nstream\n")[1:]:
        with suppress(zlib.error):
            content = zlib.decompressobj().decompress(stream, MAX_PDF_STREAM_BYTES)
            strings += [line for line in content.splitlines() if line.endswith((b"TJ", b"Tj"))]
    return strings


def add_point_geometry(context: ReportContext) -> ReportContext:
    """Return `context` with a Study in which each unit is a point, since `verify` opens no map file."""
    units = context.tables["units"].set_index("unit")
    if not context.metadata.map_kind or units["x"].isna().all():
        return replace(context, metadata=context.metadata.model_copy(update={"map_kind": None}))
    points = pd.Series(shapely.to_wkb(shapely.points(units[["x", "y"]].to_numpy(float))), units.index)
    edges = context.tables["neighbours"][["unit_a", "unit_b"]]
    study = Study(units, units[[]], (), {}, None, "given", edges, points.where(units["x"].notna()))
    return replace(context, study=study)
