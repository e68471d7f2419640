import os
import shlex
import subprocess

import pytest
from playwright.sync_api import expect

from scripts import browser, picture
from tests.support.stdio import PROGRAM
from tests.support.world import CALLBACK, INVOICE, SESSION, posix_only

pytestmark = pytest.mark.skipif(
    not browser.CHROMIUM, reason="needs chromium on PATH; .ci/install-browser installs it"
)

PHONE = {"width": 360, "height": 740}
HOSTILE = "</script><!--<script><img src=x onerror=alert(1)><u>{{data}}</u>&amp;"


@pytest.fixture(scope="module")
def chromium():
    with browser.chromium() as chromium:
        yield chromium


@pytest.fixture
def visit(world, chromium):
    """Open the report. Any request, dialog or error on the page fails the test."""
    path, faults, pages = world.folder / "report.html", [], []

    def visit(*arguments, **options):
        if not path.exists():
            world.run("report", "--html", path, *arguments)
        pages.append(page := chromium.new_page(**options))
        page.on("request", lambda r: r.url == path.as_uri() or faults.append(r.url))
        for event in ("pageerror", "console", "dialog"):
            page.on(event, lambda fault: faults.append(fault))
        page.goto(path.as_uri())
        return page

    yield visit
    for page in pages:
        page.close()
    assert faults == []


@pytest.fixture
def shop(world):
    report = f"- `callback()` ({CALLBACK}:1-3) goes home.\n- {SESSION}:1 allows a quarter hour."
    world.agent("a1", CALLBACK, SESSION, report=report, age=7300)
    world.write(CALLBACK, "// One.\n\n" + (world.project / CALLBACK).read_text())
    world.write(SESSION, "export const maxAge = 60;\n")


def texts(page, selector):
    return [" ".join(text.split()) for text in page.locator(selector).all_inner_texts()]


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.usefixtures("shop")
def test_a_finding_has_its_status_source_age_and_todays_lines_and_can_be_searched_for(visit):
    page = visit()
    assert texts(page, "#findings > li")[0] == (
        "current Task of a1 2 hours ago Copy retract command "
        f"callback() ({CALLBACK}:3-5) goes home. {CALLBACK} lines 3-5"
    )
    assert "before you share it" in page.get_by_role("note").inner_text()

    page.get_by_role("searchbox").fill("QUARTER middleware")
    assert texts(page, "#tree li") == ["All files 1", "src/ 1", "middleware/ 1", "session.ts 1"]
    assert texts(page, "#findings .status") == ["stale"]
    page.get_by_role("button", name="Current").click()
    assert texts(page, "#results") == ["All files No finding matches"]


@pytest.mark.usefixtures("shop")
def test_the_keyboard_reaches_a_files_finding_and_copies_its_command(world, visit):
    page = visit(permissions=["clipboard-read", "clipboard-write"])
    for key in ["/", *["Tab"] * 5, "ArrowDown", "ArrowRight", "ArrowLeft"]:
        page.keyboard.press(key)
    assert texts(page, ":focus[aria-expanded=false]") == ["auth/ 1"]
    for key in ["End", "Tab", "Enter"]:
        page.keyboard.press(key)

    expect(page.locator(":focus")).to_have_text("Copied")
    [finding] = world.call("findings", file=SESSION)["findings"]
    assert f"retract {finding['finding_id']}" in page.evaluate("navigator.clipboard.readText()")


@posix_only
@pytest.mark.usefixtures("shop")
def test_the_command_retracts_in_the_findings_own_project_from_any_folder(world, visit):
    other = world.folder / "it's $(touch x)"
    other.mkdir()
    (other / "tax.py").write_text("RATE = 19\n")
    world.agent("b1", "tax.py", report="tax.py:1 has a zebra.", cwd=other)
    assert world.call("findings", other)["total"] == 1
    page = visit("--all-projects")
    page.get_by_role("treeitem", name=other.name).click()
    page.get_by_role("button", name="Copy retract").click()

    program = world.write("bin/subagent-reuse", f'#!/bin/sh\nexec {shlex.join(PROGRAM)} "$@"')
    program.chmod(0o755)
    os.environ["PATH"] += f":{program.parent}"
    subprocess.run(page.locator(".command").input_value(), shell=True, check=True)
    assert [world.call("findings", at)["total"] for at in (other, world.project)] == [0, 2]


@pytest.mark.usefixtures("shop")
def test_without_a_clipboard_the_command_is_selected_for_copying(visit):
    page = visit()
    page.evaluate("delete Navigator.prototype.clipboard")
    page.get_by_role("button", name="Copy retract").first.click()
    assert "subagent-reuse retract f" in page.evaluate("getSelection().toString()")


@posix_only
def test_hostile_text_stays_text_in_every_part(world, visit):
    name = "__proto__/<u>\"'.ts"
    world.write(name, "export const zebra = 1;\n")
    for age in (900, 600):
        session = world.session(age=age)
        agent = session.spawn("Look", HOSTILE).read(name).read(INVOICE)
        session.collect(agent, f"{INVOICE}:1 has the total. {HOSTILE} `{HOSTILE}` \u202e")
    world.note(f"**{HOSTILE}**", files=[name])
    assert world.briefing(f"What is the total in {INVOICE}?", description=HOSTILE)

    page = visit()
    page.locator("#briefings summary").click()
    for selector in (".words", ".words code", ".words b", ".source", ".task"):
        assert any(HOSTILE in text for text in texts(page, selector)), selector
    assert "onerror=alert(1)" in page.locator("#briefings pre").inner_text()
    assert "<u>\"'.ts 1" in texts(page, "#tree li")
    assert name in texts(page, ".bars .path")
    assert (page.locator("img, u").count(), page.locator("script").count()) == (0, 2)
    assert "\u202e" not in page.content()


def test_a_long_finding_unfolds_and_a_file_that_is_gone_is_set_apart(world, visit):
    world.agent("a1", INVOICE, report=f"{INVOICE}:1 is {'very ' * 200}short.")
    (world.project / INVOICE).unlink()
    page = visit()
    assert texts(page, "#tree li")[:2] == ["All files 1", "Files not found 1"]
    assert texts(page, ".words")[0].endswith("very… Show all")
    page.get_by_role("button", name="Show all").click()
    assert texts(page, ".words")[0].endswith("very short.")


def test_on_a_phone_a_long_path_wraps_only_after_its_slashes(world, visit):
    name = "packages/customer-portal/components/subscription-settings/payment-method-form.tsx"
    world.write(name, "export const form = 1;\n")
    for age in (900, 600):
        world.agent(f"a{age}", name, report=f"{name}:1 is the form. {'x' * 300}", age=age)

    page = visit(viewport=PHONE)
    assert fits(page)
    lines = """spans => spans.map(span => {
        const range = new Range();
        range.selectNodeContents(span);
        return new Set([...range.getClientRects()].filter(r => r.width).map(r => r.top)).size;
    })"""
    assert set(page.locator(".name:visible").evaluate_all(lines)) == {1}
    assert [page.locator(f"{part} .name").count() for part in (".files", ".words")] == [5, 5]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_demos_page_is_legible_in_both_schemes(world, visit, scheme):
    picture.write_page(world.folder / "report.html")
    page = visit(color_scheme=scheme)
    paper, contrast = page.evaluate("""() => {
        const light = (colour) => colour.match(/\\d+/g).slice(0, 3)
            .map((c) => ((c / 255 + 0.055) / 1.055) ** 2.4)
            .reduce((sum, c, at) => sum + c * [0.2126, 0.7152, 0.0722][at], 0.05);
        const behind = (e) => {
            const colour = getComputedStyle(e).backgroundColor;
            return colour.startsWith("rgba") ? behind(e.parentElement) : light(colour);
        };
        const ratios = [...document.querySelectorAll("header *, main *")].filter((e) => e.innerText)
            .map((e) => light(getComputedStyle(e).color) / behind(e));
        return [behind(document.body), Math.min(...ratios.map((r) => Math.max(r, 1 / r)))];
    }""")
    assert (paper < 0.5) == (scheme == "dark")
    assert contrast >= 4.5
    assert texts(page, ".card .basis") == ["estimate", "estimate", "measured"]
    assert texts(page, "#briefings .status") == ["delivered"]


def test_twenty_thousand_findings_are_drawn_a_few_at_a_time_and_all_can_be_found(world, visit):
    for agent in range(20):
        names = [f"many/m{agent * 10 + at}.ts" for at in range(10)]
        for name in names:
            world.write(name, "export const a = 1;\n")
        items = (f"- {name}:1 has case {n}z{agent}q." for name in names for n in range(100))
        world.agent(f"a{agent}", *names, report="\n".join(items))

    page = visit()
    assert texts(page, "#tree li") == ["All files 20,000", "many/ 20,000"]
    page.get_by_role("treeitem", name="many/").click()
    page.get_by_role("button", name="Show more").click()
    assert page.locator("#findings > li").count() == 60
    assert page.locator("*").count() < 5000
    page.get_by_role("treeitem", name="100 more").click()
    page.keyboard.press("End")
    assert texts(page, "#chosen") == ["many/m199.ts 100 findings"]
    page.get_by_role("searchbox").fill("m137.ts 99z13q")
    assert texts(page, ".words") == ["many/m137.ts:1 has case 99z13q."]


def test_an_empty_history_says_what_will_fill_the_page(world, visit):
    page = visit(viewport=PHONE)
    assert "Nothing is known yet" in page.locator("main").inner_text()
    assert page.get_by_role("searchbox").count() == 0
    assert fits(page)
    assert os.name == "nt" or (world.folder / "report.html").stat().st_mode & 0o077 == 0
