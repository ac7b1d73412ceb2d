"""report.html in a real browser."""

import dataclasses
import itertools
import os
import shutil
import time
from pathlib import Path
from urllib.parse import unquote, urlparse

import pytest
from playwright.sync_api import expect, sync_playwright

from snakesweep.report.publish import Reports, publish, write
from snakesweep.store.stored import load_round
from support import write_round

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
HOSTILE = "</script><script>x=1</script><b>&amp;"
PHONE = {"viewport": {"width": 375, "height": 700}, "has_touch": True}
HOUR = 3600

pytestmark = pytest.mark.skipif(
    not BROWSER and not os.environ.get("CI"), reason="needs Chromium on PATH"
)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=BROWSER, args=quiet)


@pytest.fixture
def visit(browser):
    """Opens a round's page, which must raise no error and ask for no other file."""
    pages, errors, requests = [], [], []

    def opened(folder, now=None, **options):
        page = browser.new_page(**options)
        pages.append(page)
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("request", lambda request: requests.append(request.url))
        if now:
            page.clock.install(time=now - HOUR)
            page.clock.pause_at(now)
        page.goto((folder / "report.html").resolve().as_uri())
        return page

    yield opened
    for page in pages:
        page.context.close()
    assert errors == []
    fetched = [url for url in requests if not url.startswith(("data:", "blob:"))]
    assert all(url.startswith("file:") and url.endswith("/report.html") for url in fetched)


@pytest.fixture
def without_plotly(monkeypatch):
    """Starting Plotly takes the browser two seconds, which a test of other parts can save."""
    stub = "const Plotly = { react: (box, data, layout) => Object.assign(box, { data, layout }) };"
    monkeypatch.setattr("snakesweep.report.page._plotly", lambda: stub)


def published(folder, rows):
    publish(load_round(write_round(folder, rows)))
    return folder


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def column(page, name):
    return texts(page, f"#board td:nth-child({texts(page, '#board th').index(name) + 1})")


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_page_works_offline_and_shows_values_as_text(project, visit):
    rows = [
        (f"--tag '{tag}' --block {block} --n {n}", "failed" if block == 8 and tag == "b" else value)
        for tag, block, n in itertools.product([HOSTILE, "b", "<b>c</b>"], [2, 8, 16], [1, 2, 3])
        if (tag, block) != ("<b>c</b>", 2)
        for value in [block * (10 if tag == HOSTILE else 1) + n]
    ]
    page = visit(published(project.path / "round-001", rows), color_scheme="dark")

    for chart in ("axis-0", "axis-2", "progress", "tradeoff"):
        assert page.locator(f"#{chart} .point").count() > 0
    assert page.evaluate("typeof x") == "undefined" and HOSTILE in page.inner_text("#answer")
    for place in ("#heatmap", "#axes", "#parallel", "#board"):
        assert "<b>c</b>" in page.text_content(place)
    assert "These are the search's figures" in page.inner_text("#finalists")
    marks = texts(page, "#heatmap .textpoint")
    assert (marks.count("×"), marks.count("·"), marks.count("162")) == (1, 1, 1)
    page.select_option("#statistic", "best")
    assert "163" in texts(page, "#heatmap .textpoint")
    assert set(texts(page, "#heatmap .xtitle, #heatmap .ytitle")) == {"tag", "block"}
    page.select_option("#pair", index=2)
    assert "n" in texts(page, "#heatmap .xtitle, #heatmap .ytitle")
    assert page.get_attribute("#failures a", "href") == "./runs/12_rep001/stderr.txt"

    def expect_cards(colour):
        expect(page.locator("#answer")).to_have_css("background-color", colour)
        expect(page.locator("#progress .main-svg").first).to_have_css("background-color", colour)

    expect_cards("rgb(26, 34, 43)")
    page.emulate_media(color_scheme="light")
    expect_cards("rgb(255, 255, 255)")
    page.press("#theme", "Enter")
    expect_cards("rgb(26, 34, 43)")


@pytest.mark.slow
def test_figures_and_values_that_differ_look_different_on_a_phone(tmp_path, visit):
    names = [f"a-very-long-common-start-{end}-and-a-long-common-end" for end in "xyz"]
    names += ["lz4", "zstd", "brotli", "snappy", "gzip", "bzip2", "lzma"]
    rows = [
        (f"--algo {name}" + " --fast" * fast, 1.000004 + (11 * place + 7 * fast) / 1e6)
        for (place, name), fast in itertools.product(enumerate(names), (0, 1))
    ]
    page = visit(published(tmp_path / "r", rows), **PHONE)

    def shown(selector):
        found = texts(page, selector)
        assert len(set(found)) == len(found) > 1, found
        return found

    assert shown("#best-cell, #worst-cell") == ["1.00011", "1.000004"]
    assert page.inner_text(".figure").split()[0] == "1.00011"
    assert len(shown("#board td:nth-child(2)")) == 20
    for labels in ("#axis-0 .ytick", "#heatmap .ytick", "#filter-1 span"):
        assert len(shown(labels)) == 10
    for figures in ("#axis-0 .xtick", "#progress .ytick", "#filter-0 span", ".value b"):
        shown(figures)
    hovers = page.evaluate("document.getElementById('progress').data[0].hovertext")
    assert len({text.partition("<br>")[2] for text in hovers}) == 20
    assert set(column(page, "fast")) == {"on", "off"} and fits(page)

    page.locator("#filter-2").tap(position={"x": 60, "y": 26})
    assert column(page, "fast") == ["off"] * 10
    box, touch = page.locator("#filter-1").bounding_box(), page.context.new_cdp_session(page)
    for kind, share in (("touchStart", 0.05), ("touchMove", 0.15), ("touchMove", 0.25)):
        point = {"x": box["x"] + share * box["width"], "y": box["y"] + 26}
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    expect(page.locator("#board tbody tr")).to_have_count(3)
    assert sorted(column(page, "algo")) == names[:3]


def test_every_row_can_be_searched_sorted_and_filtered(tmp_path, visit, without_plotly):
    rows = [(f"-a {n // 100} -b {n % 100}", 1000004 + n) for n in range(500)]
    page = visit(published(tmp_path / "r", rows))
    assert len({*texts(page, "#best-cell, #worst-cell")}) == 2
    assert column(page, "id")[0] == "499" and len(column(page, "id")) == 25
    page.click("#next")
    assert column(page, "id")[0] == "474"
    page.press("#sort-1", "Enter")
    assert column(page, "score")[:11] == [str(1000004 + n) for n in range(11)]
    page.fill("#search", "a=0 b<3 OK")
    assert column(page, "id") == ["0", "1", "2"]
    assert page.get_attribute("#board a", "href") == "./runs/0_rep001/stdout.txt"
    page.fill("#search", "nowhere")
    assert page.inner_text("#shown").startswith("No cell holds “nowhere”")
    page.click("#clear")

    axis = page.locator("#filter-1")
    width = axis.bounding_box()["width"]
    ends = [{"x": share * width, "y": 26} for share in (0.3, 0.5)]
    axis.drag_to(axis, source_position=ends[0], target_position=ends[1])
    assert axis.locator("b").inner_text() == "a: 1 to 2" and "of 200 " in page.inner_text("#shown")
    axis.press("ArrowRight")
    assert set(column(page, "a")) == {"2"}
    axis.press("Escape")
    assert page.inner_text("#shown") == "1 to 25 of 500"


def test_a_real_round_with_instances_limits_and_conditions(project, visit, without_plotly):
    program = """
        case $2-$1 in 1-*) s=5;; 2-c) s=3;; 2-*) s=$((10 - $#));; *) s=9;; esac
        echo "#TUNE score=$s size=$2 nodes=$#" >&2
    """
    for name in "abc":
        project.write(name, "")
    project.write("run.sh", program).sweep(
        command="sh run.sh {instance}",
        args="{n} {fast} {depth}",
        space={
            "n": [1, 2, 3],
            "fast": {"flag": "--fast"},
            "depth": {"choice": [1, 2], "when": "fast"},
        },
        baseline={"n": 1, "fast": "off"},
        instances=["a", "b", "c"],
        build="true once",
        prepare="echo ready",
        objective="max-score",
        require="size < 3",
        tradeoff=["max:score", "min:size", "min:nodes"],
        confirm=3,
    )
    page = visit(project.round, permissions=["clipboard-read", "clipboard-write"], **PHONE)
    assert texts(page, "#answer .params li") == ["n 2", "fast off"] and fits(page)
    assert page.inner_text("#prepare").endswith(" echo ready)")
    page.click("#copy-build")
    expect(page.locator("#copy-build")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()").endswith(" && true once >&2)")

    assert page.get_attribute("#sections + section", "id") == "front"
    page.select_option("#up", label="nodes")
    title = page.eval_on_selector("#tradeoff", "box => box.layout.yaxis.title.text")
    assert title == "nodes (lower is better)"
    assert page.eval_on_selector("#gains", "box => box.data[0].y") == [-40, 60, 60]
    assert "over a limit" in page.inner_text("#front")
    assert "baseline" in page.inner_text("#finalists")
    assert "Better on 2, worse on 1 of the 3" in page.inner_text("#instances")
    assert texts(page, "#worse td")[:4] == ["c", "40%", "3", "5"]
    assert "Active in 6 of 9 results" in page.inner_text("#axes")
    assert column(page, "notes")[-3:] == ["over-limit"] * 3
    assert column(page, "depth").count("–") == 3 and "(empty)" not in page.inner_text("main")
    for link in page.eval_on_selector_all("main a", "links => links.map((link) => link.href)"):
        assert Path(unquote(urlparse(link).path)).exists()


def live_round(folder):
    rows = [(f"-a {n // 10} -b {n % 10}", "failed" if n == 5 else n + 1) for n in range(90)]
    return dataclasses.replace(load_round(write_round(folder, rows)), status="running")


def test_a_live_page_keeps_what_the_reader_has_set(tmp_path, visit, without_plotly):
    publish(live_round(tmp_path))
    page = visit(tmp_path, now=time.time())
    page.click("#sort-1")
    page.fill("#search", "ok")
    page.press("#filter-1", "ArrowRight")
    page.click("#next")
    page.click("#failures summary")
    page.evaluate("scrollBy(0, -300)")
    before = column(page, "id"), page.evaluate("scrollY")
    with page.expect_event("load"):
        page.clock.fast_forward(30_000)
    assert (column(page, "id"), page.evaluate("scrollY")) == before
    assert page.get_attribute("#failures details", "open") is None
    assert page.input_value("#search") == "ok" and page.is_hidden("#stale")


@pytest.mark.parametrize(
    ("hours_old", "hours_allowed", "said", "reloads"),
    [
        (2, 30, "may be waiting", True),
        (2, 1, "probably been killed", False),
        (25, None, "may be waiting", False),
    ],
)
def test_a_page_that_is_not_updated_says_since_when(
    project, visit, hours_old, hours_allowed, said, reloads
):
    project.table("score=1").sweep()
    data = dataclasses.replace(load_round(project.round), status="running")
    data.info.invocations[-1]["deadline"] = hours_allowed and time.time() + hours_allowed * HOUR
    write(data, Reports(data).outline())
    page = visit(project.round, now=time.time() + hours_old * HOUR)
    notice = page.inner_text("#stale")
    assert "not been updated since" in notice and "snakesweep status" in notice and said in notice
    assert page.inner_text("#status") != "running"
    page.evaluate("addEventListener('beforeunload', () => { window.left = true; })")
    page.clock.fast_forward(60_000)
    assert not page.evaluate("window.left")
    if reloads:
        with page.expect_event("load"):
            page.clock.fast_forward(HOUR * 1000)
    else:
        page.clock.fast_forward(HOUR * 1000)
        assert not page.evaluate("window.left") and "no longer reloads" in notice


def test_a_wide_round_fits_and_the_search_says_what_it_cannot_read(visit, tmp_path, without_plotly):
    def args(row):
        values = (f"--p{n} {row * (n + 3) % 7 % 3}" for n in range(40))
        return " ".join([*values, "--name", "長い名前" * 12 + str(row % 2)])

    folder = published(
        tmp_path, [(args(row), 1 + row % 7 if row else "failed") for row in range(60)]
    )
    page = visit(folder, **PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["viewport"]["width"]
    assert 1 <= len(texts(page, "#effects h3")) <= 12 and "Leaderboard" in texts(
        page, "#sections a"
    )
    assert texts(page, "#board th").index("logs") == 3
    for words, shown in (
        ("notes != ok", "1 to 1 of 1"),
        ("p0 < 1s", "1 to "),
        ("x>1", "No column"),
    ):
        page.fill("#search", words)
        assert page.text_content("#shown").startswith(shown)
