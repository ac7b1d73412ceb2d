"""report.html in a real browser."""

import itertools
import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from support import write_round

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
HOSTILE = "</script><script>x=1</script><b>&amp;"


@pytest.mark.skipif(not BROWSER and not os.environ.get("CI"), reason="needs Chromium on PATH")
def test_the_page_works_offline_and_shows_values_as_text(project):
    rows = [
        (f"--tag '{tag}' --block {block} --n {n}", "failed" if block == 8 and tag == "b" else value)
        for tag, block, n in itertools.product([HOSTILE, "b", "<b>c</b>"], [2, 8, 16], [1, 2, 3])
        if (tag, block) != ("<b>c</b>", 2)
        for value in [block * (10 if tag == HOSTILE else 1) + n]
    ]
    folder = write_round(project.path / "round-001", rows)
    project.cli("report", folder)
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=BROWSER, args=quiet)
        page, errors, requests = browser.new_page(), [], []
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", errors.append)
        page.on("request", lambda request: requests.append(request.url))
        page.goto((folder / "report.html").as_uri())

        for chart in ("axis-0", "axis-2", "progress", "tradeoff"):
            assert page.locator(f"#{chart} .point").count() > 0
        assert page.evaluate("typeof x") == "undefined" and HOSTILE in page.inner_text("#answer")
        assert "<b>c</b>" in page.text_content("#heatmap")
        marks = page.locator("#heatmap .textpoint").all_text_contents()
        assert (marks.count("×"), marks.count("·"), marks.count("162")) == (1, 1, 1)
        page.select_option("#statistic", "best")
        assert "163" in page.locator("#heatmap .textpoint").all_text_contents()

        def axes_shown():
            return set(page.locator("#heatmap .xtitle, #heatmap .ytitle").all_text_contents())

        assert axes_shown() == {"tag", "block"}
        page.select_option("#pair", index=2)
        assert "n" in axes_shown()

        assert page.inner_text("#board tbody td") == "8"
        page.click("#board th:has-text('block')")
        blocks = page.locator("#board tbody td:nth-child(3)").all_text_contents()
        assert blocks == sorted(blocks, key=int)
        assert page.get_attribute("#failures a", "href") == "./runs/12_rep001/stderr.txt"
        browser.close()
    assert errors == []
    assert [url for url in requests if not url.startswith(("data:", "blob:"))] == [
        (folder / "report.html").as_uri()
    ]
