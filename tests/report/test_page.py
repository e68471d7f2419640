import os
import shlex
import subprocess

import pytest
from playwright.sync_api import expect

from scripts import browser, picture
from tests.support.stdio import PROGRAM
from tests.support.world import CALLBACK, INVOICE, SESSION, TOKENS, posix_only, rewrite

pytestmark = pytest.mark.skipif(
    not browser.CHROMIUM, reason="needs chromium on PATH; .ci/install-browser installs it"
)

PHONE = {"width": 320, "height": 568}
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
        page.on("request", lambda r: r.url.startswith(path.as_uri()) or faults.append(r.url))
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
    """Have four findings: two current, one unverified and one stale."""
    report = (
        f"## Home\n`callback()` ({CALLBACK}:1-3) goes home.\n## Age\n{SESSION}:1 allows a quarter."
    )
    world.agent("a1", CALLBACK, SESSION, report=report, age=7300)
    world.write(SESSION, "export const maxAge = 60;\n")
    world.agent("a2", SESSION, report=f"{SESSION}:1 allows a minute.")
    world.agent("a3", TOKENS, report=f"{TOKENS}:1 can refresh a token.")


def texts(page, selector):
    return [" ".join(text.split()) for text in page.locator(selector).all_inner_texts()]


def search(page, query):
    page.get_by_role("searchbox").fill(query)
    return texts(page, ".words")


def counts(page):
    return [int(text) for text in texts(page, "#statuses .count")]


def total(world, project):
    return world.json("findings", CLAUDE_PROJECT_PATH=str(project))["total"]


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.usefixtures("shop")
def test_the_first_screen_says_whether_it_is_worth_having(visit):
    page = visit(viewport={"width": 1280, "height": 720})
    assert texts(page, "#bill h2") == ["Is subagent-reuse worth having? Not known yet."]
    assert texts(page, ".card h3") == [
        "Whole bill estimate",
        "Subagents' share estimate",
        "Added by this tool estimate",
        "Saving unknown",
    ]
    expect(page.locator(".costs")).to_be_in_viewport(ratio=1)


@pytest.mark.usefixtures("shop")
def test_each_finding_that_is_not_current_says_why_and_our_terms_are_explained(world, visit):
    page = visit()
    assert texts(page, "#findings .status") == ["current", "current", "unverified", "stale"]
    assert texts(page, ".why") == [
        f"Why it is {found['status']}. {found['reason']}" for found in world.findings()[2:]
    ]
    assert texts(page, "#known dt") == ["current", "unverified", "stale"]
    assert {"Briefing", "Holdout", "Trial", "Retract", "Token"} <= set(texts(page, "#terms dt"))
    assert "before you share it" in page.get_by_role("note").inner_text()


@pytest.mark.usefixtures("shop")
def test_a_status_filter_keeps_the_chosen_file_and_counts_that_files_findings(visit):
    page = visit()
    page.get_by_role("treeitem", name="session.ts").click()
    for status, shown in [("Stale", "1 finding"), ("Unverified", "No finding matches")]:
        page.get_by_role("button", name=status).click()
        assert texts(page, "#chosen") == [f"{SESSION} {shown}"]
        assert texts(page, "[aria-selected=true] .path") == ["session.ts"]
        assert counts(page) == [2, 1, 0, 1]


@pytest.mark.usefixtures("shop")
def test_the_page_and_the_findings_command_give_the_same_counts(world, visit):
    many = [f"src/auth/m{number}.ts" for number in range(12)]
    for name in many:
        world.write(name, "export {};\n")
    for agent_id in ("b1", "b2"):
        world.agent(agent_id, *many, report="All of them are empty.")
    (world.project / many[0]).unlink()
    world.retract(world.findings(TOKENS)[0]["finding_id"])

    page = visit()
    for path, name in [
        ("", "All files"),
        (many[9], "m9.ts"),
        ("src/auth", "auth/"),
        ("src", "src/"),
    ]:
        page.get_by_role("treeitem", name=name).click()
        listed = world.json("findings", *filter(None, [path]))
        by_status = [listed["counts"].get(name, 0) for name in ("current", "unverified", "stale")]
        assert counts(page) == [listed["total"], *by_status] != [0] * 4


def test_searching_for_a_files_name_shows_that_file_and_only_a_missing_one_is_not_found(
    world, visit
):
    deep, gone = "app/(shop)/[id]/pos/pos-screen.tsx", "app/old.tsx"
    others = [f"app/page{number}.tsx" for number in range(40)]
    for name in (deep, gone, *others):
        world.write(name, "export {};\n")
    report = "pos-screen.tsx and pos/pos-screen.tsx replace " + ", ".join([gone, *others])
    world.agent("a1", deep, gone, *others, report=report)
    (world.project / gone).unlink()

    page = visit()
    page.get_by_role("treeitem", name="app/").click()
    assert texts(page, "#tree li:has(.missing)") == ["old.tsx not found 1"]
    for query in ("pos-screen.tsx", "POS-scr", deep, f"{deep}:12-20"):
        search(page, query)
        assert texts(page, "#tree li") == ["All files 1", f"{deep} 1"]


def test_results_are_in_order_of_relevance_with_their_matches_marked(world, visit):
    best, passing = (
        "Printing: the printer prints on `kitchenPrinter`.",
        "One can print. " + "So. " * 50,
    )
    for text in (best, passing, "A sprint has no bearing on it.", "厨房打印机很慢"):
        world.note(text, CALLBACK)

    page = visit()
    assert [text[:13] for text in search(page, "print")] == ["Printing: the", "One can print"]
    assert texts(page, "mark") == ["Print", "print", "print", "Print", "print"]
    assert len(search(page, "kitchen_printer")) == len(search(page, "打印")) == 1
    assert not page.get_by_text("These have some").is_visible()
    assert search(page, "zebra kitchen")[0].startswith("Printing")
    assert page.get_by_text("These have some").is_visible()
    assert search(page, "a(b[*") == []


@pytest.mark.usefixtures("shop")
def test_a_quoted_word_or_an_absolute_path_finds_what_the_plain_one_does(world, visit):
    page, absolute = visit(), world.project / SESSION
    forms = {
        "quarter": ['"quarter"', "'quarter'", "“quarter”", "`quarter`?"],
        SESSION: [str(absolute), f'"{absolute}:1"', f"./{SESSION}", SESSION.replace("/", "\\")],
    }
    for plain, others in forms.items():
        found = search(page, plain)
        assert 0 < len(found) < 4
        assert [search(page, query) for query in others] == [found] * 4


def test_markdown_tables_are_tables_and_code_keeps_its_characters(world, visit):
    table = (
        "| File | Test |\n|---|---|\n| __init__.py | `a || b` |\n| src/*/a/*.ts | **C:\\a\\_b** |"
    )
    world.note(table, CALLBACK)
    page = visit()
    assert texts(page, ".words th") == ["File", "Test"]
    assert texts(page, ".words td") == ["__init__.py", "a || b", "src/*/a/*.ts", "C:\\a\\_b"]
    assert texts(page, ".words strong") == ["C:\\a\\_b"]


@pytest.mark.usefixtures("shop")
@pytest.mark.parametrize("key", ["Enter", "ArrowDown"])
def test_a_slash_selects_the_old_query_and_enter_or_down_goes_to_the_results(visit, key):
    page = visit()
    for query in ("quarter", "refresh"):
        page.keyboard.press("/")
        page.keyboard.type(query)
        page.keyboard.press(key)
        assert page.get_by_role("searchbox").input_value() == query
        assert texts(page, "#findings > :focus mark") == [query]


@pytest.mark.usefixtures("shop")
def test_reload_and_back_keep_the_search(visit):
    page = visit()
    search(page, "allows")
    page.get_by_role("treeitem", name="session.ts").click()
    page.get_by_role("button", name="Stale").click()
    for step in (
        page.reload,
        page.get_by_role("link", name="Terms").click,
        page.reload,
        page.go_back,
        lambda: (page.goto("about:blank"), page.go_back()),
    ):
        step()
        expect(page.get_by_role("searchbox")).to_have_value("allows")
        assert texts(page, "#chosen") == [f"{SESSION} 1 finding"]
        assert texts(page, "#findings .status") == ["stale"]


@pytest.mark.usefixtures("shop")
def test_the_keyboard_reaches_a_files_finding_and_copies_its_command(world, visit):
    page = visit(permissions=["clipboard-read", "clipboard-write"])
    for key in ["/", *["Tab"] * 5, "ArrowDown", "ArrowRight", "ArrowLeft"]:
        page.keyboard.press(key)
    assert texts(page, ":focus[aria-expanded=false]") == ["auth/ 2"]
    for key in ["End", "Tab", "Enter"]:
        page.keyboard.press(key)

    expect(page.locator(":focus")).to_have_text("Copied")
    finding_id = world.findings(SESSION)[0]["finding_id"]
    assert f"retract {finding_id}" in page.evaluate("navigator.clipboard.readText()")


@posix_only
@pytest.mark.usefixtures("shop")
def test_the_command_retracts_in_the_findings_own_project_from_any_folder(world, visit):
    other = world.folder / "it's $(touch x)"
    other.mkdir()
    (other / "tax.py").write_text("RATE = 19\n")
    world.agent("b1", "tax.py", report="tax.py:1 has a zebra.", cwd=other)
    assert total(world, other) == 1
    page = visit("--all-projects")
    page.get_by_role("treeitem", name=other.name).click()
    page.get_by_role("button", name="Copy retract").click()

    program = world.write("bin/subagent-reuse", f'#!/bin/sh\nexec {shlex.join(PROGRAM)} "$@"')
    program.chmod(0o755)
    os.environ["PATH"] += f":{program.parent}"
    subprocess.run(page.locator(".command").input_value(), shell=True, check=True)
    assert [total(world, at) for at in (other, world.project)] == [0, 4]


@pytest.mark.usefixtures("shop")
def test_without_a_clipboard_the_command_is_selected_for_copying(visit):
    page = visit()
    page.evaluate("delete Navigator.prototype.clipboard")
    page.get_by_role("button", name="Copy retract").first.click()
    assert "subagent-reuse retract f" in page.evaluate("getSelection().toString()")


@pytest.mark.parametrize("command", ["retract", "forget"])
def test_a_withdrawn_finding_is_gone_from_the_page_and_from_its_briefings(world, command):
    report = f"`callback()` in {CALLBACK}:2 redirects every zebra to the home page after sign-in."
    world.agent("a1", CALLBACK, report=report, prompt="Where does the callback redirect?")
    assert "zebra" in world.briefing("Where does the callback redirect?")
    path = world.folder / "report.html"
    world.run("report", "--html", path)
    assert path.read_text("utf-8").count("zebra") == 2

    world.run(command, "a1" if command == "forget" else world.findings()[0]["finding_id"])
    world.run("report", "--html", path)
    assert "zebra" not in path.read_text("utf-8")
    assert path.read_text("utf-8").startswith("<!doctype html>\n<!-- subagent-reuse report -->")


@posix_only
def test_hostile_text_stays_text_in_every_part(world, visit):
    name = "__proto__/<u>\"'.ts"
    links = "[a](http://localhost/a) ![b](b.png) <http://localhost/c> &#x202e;"
    world.write(name, "export const zebra = 1;\n")
    for age in (900, 600):
        session = world.session(age=age)
        agent = session.spawn("Look", HOSTILE, HOSTILE).read(name).read(INVOICE)
        report = f'# {HOSTILE}\n{INVOICE}:1 has it. {links} `{HOSTILE}` \u202e\n```"><u>\n```'
        session.collect(agent, report)
    world.note(f"See **a{HOSTILE}a**", name)
    assert world.briefing("Look", description=HOSTILE)

    page = visit()
    for selector in (".words h4", ".words code", ".words strong", ".source", ".task", ".costs td"):
        assert any(HOSTILE in text for text in texts(page, selector)), selector
    assert any(links in text for text in texts(page, ".words"))
    assert "<u>\"'.ts 1" in texts(page, "#tree li")
    assert name in texts(page, ".bars .path")
    assert search(page, "<img onerror")
    assert (page.locator("img, u, main a").count(), page.locator("script").count()) == (0, 1)
    assert "\u202e" not in page.content()


def test_on_a_phone_no_figure_breaks_and_results_show_while_typing(world, visit):
    name = "packages/customer-portal/components/subscription-settings/payment-method-form.tsx"
    world.write(name, "export const form = 1;\n")

    def enlarge(line):
        if line["type"] == "assistant":
            line["message"] |= {
                "model": "claude-sonnet-4-6",
                "usage": {"input_tokens": 987_654_321},
            }

    for age in (900, 600):
        report = f"{name}:1 is the form.\n\n{'x' * 300}\n\n| {'wide | ' * 20}\n|{'-|' * 20}"
        rewrite(world.agent(f"a{age}", name, report=report, age=age).path, enlarge)

    page = visit(viewport=PHONE)
    broken = r"""() => {
        const found = [], walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
        while (walker.nextNode()) {
            const node = walker.currentNode, range = new Range();
            for (const match of node.data.matchAll(/(?<![\w-])\$?\d[\d.,-]*[%kMB]?( tokens)?/g)) {
                range.setStart(node, match.index);
                range.setEnd(node, match.index + match[0].length);
                if (range.getClientRects().length > 1) found.push(match[0]);
            }
        }
        return found;
    }"""
    for width in range(320, 400, 8):
        page.set_viewport_size(PHONE | {"width": width})
        assert (page.evaluate(broken), fits(page)) == ([], True)

    page.set_viewport_size(PHONE)
    page.get_by_role("searchbox").press_sequentially("payment")
    for selector in ("#search", "#tree li >> nth=1", "#findings .words p >> nth=0"):
        expect(page.locator(selector)).to_be_in_viewport()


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
    assert texts(page, ".card .basis") == ["estimate"] * 4
    assert texts(page, "#briefings .status") == ["delivered"] * 2


def test_thousands_of_findings_are_drawn_a_few_at_a_time_and_all_can_be_found(world, visit):
    for agent in range(20):
        names = [f"many/m{agent * 10 + at}.ts" for at in range(10)]
        for name in names:
            world.write(name, "export const a = 1;\n")
        items = (f"# Case\n{name}:1 has {n}z{agent}q." for name in names for n in range(20))
        world.agent(f"a{agent}", *names, report="\n".join(items))

    page = visit()
    assert texts(page, "#tree li") == ["All files 4,000", "many/ 4,000"]
    page.get_by_role("treeitem", name="many/").click()
    page.keyboard.press("End")
    assert texts(page, "#chosen") == ["many/m199.ts 20 findings"]
    page.keyboard.press("Home")
    page.get_by_role("button", name="Show more").click()
    assert page.locator("#findings > li").count() == 60
    assert search(page, "m137.ts 19z13q") == ["Case many/m137.ts:1 has 19z13q."]


def test_an_empty_history_says_what_will_fill_the_page(world, visit):
    page = visit(viewport=PHONE)
    assert "Nothing is known yet" in page.locator("main").inner_text()
    assert "subagent-reuse doctor" in page.locator("#bill").inner_text()
    assert page.get_by_role("searchbox").count() == 0
    assert fits(page)
    assert os.name == "nt" or (world.folder / "report.html").stat().st_mode & 0o077 == 0
