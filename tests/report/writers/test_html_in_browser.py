"""Each kind of report, in both languages, at laptop and phone widths and in print."""

import re
import shutil

import pytest
from playwright.sync_api import sync_playwright

from dialectloss.core.paths import WavePaths
from dialectloss.report.blocks import Figure, find_blocks
from dialectloss.report.comparison_report import ComparisonContext, build_comparison_document
from dialectloss.report.figures import drawing
from dialectloss.report.wave_report import build_wave_document
from dialectloss.report.writers.html import render_page
from dialectloss.storage.wave import StoredWave

pytestmark = pytest.mark.slow
SCENARIOS = (
    "supported",
    "fragile",
    "inconclusive",
    "negligible",
    "withheld",
    "gain",
    "long names",
    "no places",
    "waves",
)
# Returns each figure label's text, rendered font size, and overflow past its figure, in pixels.
MEASURE_LABELS_SCRIPT = """() => [...document.querySelectorAll("svg text")].filter(t => t.textContent.trim()).map(t => {
    const box = t.getBoundingClientRect(), all = t.ownerSVGElement.getBoundingClientRect(), m = t.getScreenCTM();
    return [t.textContent, parseFloat(getComputedStyle(t).fontSize) * Math.hypot(m.a, m.b),
        Math.max(all.left - box.left, box.right - all.right, all.top - box.top, box.bottom - all.bottom)];
})"""

# Returns for each table whether it is cut off, and whether it says so. The state of scrolling is updated once a frame.
FIND_SCROLL_HINTS_SCRIPT = """async () => {
    for (let frame = 0; frame < 2; frame++) await new Promise(requestAnimationFrame);
    return [...document.querySelectorAll(".scroll")].map(table =>
        [table.scrollWidth > table.clientWidth, getComputedStyle(table, "::before").content !== "none"]);
}"""


@pytest.fixture(scope="module")
def browser(require_resource):
    chromium = require_resource(shutil.which("chromium"), "chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def write_page(request, scenarios, override_config, comparison_paths, tmp_path):
    def write(kind, language):
        if kind == "waves":
            contexts = {
                name: override_config(wave, language=language)
                for name, wave in request.getfixturevalue("wave_contexts").items()
            }
            stored = StoredWave(comparison_paths)
            document = build_comparison_document(ComparisonContext(contexts, stored.tables), stored.config)
        else:
            document = build_wave_document(override_config(scenarios[kind], language=language))
        # The verdicts differ only in these figures, and drawing is most of this test's time.
        names = ("overview", "fitted_line", "leave_one_out") if kind in SCENARIOS[1:5] else document.figures
        figures = [block for block in find_blocks(Figure, document.blocks) if block.on_page and block.name in names]
        svgs = {
            block.name: drawing.export_svg(drawing.draw_figure(block, document.watermark), block.name)
            for block in figures
        }
        (tmp_path / "report.html").write_text(render_page(document, svgs), encoding="utf-8")
        return tmp_path / "report.html"

    return write


@pytest.mark.parametrize("language", ["en", "ja"])
@pytest.mark.parametrize("kind", SCENARIOS)
def test_page_renders_offline_at_laptop_and_phone_widths(browser, write_page, kind, language):
    page_url, requests, errors = write_page(kind, language).as_uri(), [], []
    tab = browser.new_page(viewport={"width": 1366, "height": 768}, offline=True)
    tab.on("request", lambda request: requests.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        tab.on(event, lambda error: errors.append(error))
    tab.goto(page_url)

    assert [url for url in requests if not url.startswith("data:")] == [page_url]
    assert not errors and not tab.locator("script").count()
    assert tab.get_attribute("html", "lang") == language
    for selector in (".amount", ".words > p:last-child", "figure svg", "figcaption"):
        box = tab.locator(f"#answer {selector}").bounding_box()
        assert box["height"] > 10 and box["y"] + box["height"] <= 768, selector
    assert all(tab.eval_on_selector_all("a", "links => links.map(a => !!document.getElementById(a.hash.slice(1)))"))

    for width, contents in ((1366, "nav"), (390, ".to-contents")):
        tab.set_viewport_size({"width": width, "height": 768})
        tab.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
        tab.evaluate("document.querySelector('main > section:last-of-type').scrollIntoView()")
        assert 0 <= tab.locator(contents).bounding_box()["y"] < 768
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
        right_edges = tab.eval_on_selector_all(
            "figcaption, .caption, summary", "all => all.map(c => c.getBoundingClientRect().right)"
        )
        assert max(right_edges) <= width
        assert all(is_cut == has_hint for is_cut, has_hint in tab.evaluate(FIND_SCROLL_HINTS_SCRIPT))
        labels = tab.evaluate(MEASURE_LABELS_SCRIPT)
        assert labels and not [label for label in labels if label[1] < 9 or label[2] > 1]
    tab.close()


@pytest.mark.parametrize("language", ["en", "ja"])
def test_page_body_prints_on_at_most_twelve_pages(browser, example_run, load_context, override_config, language):
    document = build_wave_document(
        override_config(load_context(WavePaths(example_run / "results" / "example")), language=language)
    )
    figures = find_blocks(Figure, [document.first_screen.figure, *document.sections])
    svgs = {
        block.name: drawing.export_svg(drawing.draw_figure(block, document.watermark), block.name) for block in figures
    }
    tab = browser.new_page()
    tab.set_content(render_page(document, svgs))
    tab.evaluate("document.querySelector('#appendix').remove()")
    assert 3 <= len(re.findall(rb"/Type /Page\b", tab.pdf(prefer_css_page_size=True))) <= 12
