"""The one rule for `current`."""

import os
import shutil
import tempfile
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.world import SESSION, World, posix_only, tick

TAX = (
    "from rates import RATE\n\n\ndef vat(net):\n    return net * RATE\n\n\ndef purge():\n    pass\n"
)
LONG = "".join(f"value_{n} = {n}\n" for n in range(1, 301))


def tell(world, report, files, git=False):
    """Write files, and have an agent read them and report. The report must have a zebra."""
    for name, text in files.items():
        world.write(name, text)
    if git:
        world.commit()
    tick()
    world.agent("a1", *files, report=report)
    tick()


def zebra(world):
    [found] = [finding for finding in world.findings() if "zebra" in finding["text"]]
    return found


def status(world):
    return zebra(world)["status"]


def test_a_change_to_a_named_file_is_stale_and_to_another_read_file_unverified(world):
    tell(world, "`vat()` in tax.py charges a zebra.", {"tax.py": TAX, "rates.py": "RATE = 0.2\n"})
    assert (status(world), "reason" in zebra(world)) == ("current", False)

    world.write("rates.py", "RATE = 0.25\n")
    found = zebra(world)
    assert found["status"] == "unverified"
    assert found["reason"].endswith("changed or cannot be checked: rates.py.")
    assert [(f["path"], f["status"]) for f in found["files"]] == [
        ("rates.py", "stale"),
        ("tax.py", "fresh"),
    ]

    world.write("tax.py", "\n\n\n" + TAX)
    assert (status(world), zebra(world)["reason"]) == ("stale", "Changed or gone: tax.py.")


@pytest.mark.parametrize("fate", ["kept", "edited", "renamed", "deleted", "removed from git"])
def test_a_named_file_that_was_not_read_is_never_vouched_for(world, fate):
    limits = world.write("src/limits.ts", "export const MAX = 5;\n")
    tell(world, "api.ts takes its zebra from limits.ts.", {"src/api.ts": "list();\n"}, git=True)
    if fate == "edited":
        limits.write_text("export const MAX = 50;\n")
    elif fate == "renamed":
        limits.rename(limits.with_name("bounds.ts"))
    elif fate == "deleted":
        limits.unlink()
    elif fate == "removed from git":
        world.git("rm", limits)
    assert status(world) == "unverified"
    assert "limits.ts" in zebra(world)["reason"]


@pytest.mark.parametrize(
    ("cited", "wanted"),
    [
        ("a.py:5", "current"),
        ("`a.py`:1-20", "current"),
        ("a.py:250", "unverified"),
        ("a.py:15-25", "unverified"),
        ("a.py:3,40", "unverified"),
        ("[it](a.py#L250)", "unverified"),
    ],
)
def test_only_lines_that_were_read_can_be_cited(world, cited, wanted):
    world.write("a.py", LONG)
    tick()
    world.start().read("a.py", limit=20).say(f"{cited} sets a zebra.")
    assert status(world) == wanted


def test_a_line_past_the_end_of_a_file_was_not_read(world):
    tell(world, "tax.py:250 has a zebra.", {"tax.py": TAX})
    assert zebra(world)["reason"] == "It cites a line that its author did not read: tax.py:250."


@pytest.mark.parametrize("git", [False, True])
@pytest.mark.parametrize(
    ("report", "name", "text"),
    [
        ("Nothing else calls `purge()`, zebra.", "jobs.py", "purge()\n"),
        ("Kein zebra: `purge` wird nirgends aufgerufen.", "lib/new.rb", "x = a-purge\n"),
        ("没有zebra使用PriceTag组件。", "Page.vue", "<price-tag />\n"),
        ("Die max_items-Grenze ist ein zebra.", "Limits.swift", "static let maxItems = 5\n"),
        ("tax.py has the latest zebra of `checkout`.", "db/0008.sql", "CREATE FUNCTION CHECKOUT"),
        ("There is no vercel.json, zebra.", "vercel.json", "{}\n"),
        ("`purge` is an unused zebra.", "jobs.ps1", "purge\r\n".encode("utf-16")),
    ],
)
def test_a_new_file_counts_only_if_it_is_named_or_has_a_code_name(world, git, report, name, text):
    tell(world, report, {"tax.py": TAX}, git=git)
    world.write("lib/billing/invoice.ts", "const unpurged = private_tag;\n")
    assert status(world) == "current"
    world.write(name, text)
    assert status(world) == "unverified"
    assert name in zebra(world)["reason"]


@pytest.mark.parametrize("kind", ["submodule", "nested clone"])
@pytest.mark.parametrize("recurse", ["false", "true"])
def test_a_use_in_another_repository_inside_the_project_counts(world, kind, recurse):
    inner = world.write("vendor/inner/a.py", "x = 1\n").parent
    world.commit(inner)
    if kind == "nested clone":
        shutil.move(inner, world.folder / "aside")
    world.write("tax.py", TAX)
    world.commit()
    world.git("config", "submodule.recurse", recurse)
    if kind == "nested clone":
        shutil.move(world.folder / "aside", inner)
    tell(world, "`purge` is an unused zebra.", {"tax.py": TAX})
    assert status(world) == "current"
    world.write("vendor/inner/b.py", "purge()\n")
    assert status(world) == "unverified"


def test_a_use_that_arrives_with_an_old_modification_time_counts(world):
    tell(world, "`purge` is an unused zebra.", {"tax.py": TAX}, git=True)
    os.utime(world.write("jobs.py", "purge()\n"), (1, 1))
    assert status(world) == "unverified"


def test_a_use_in_the_unread_part_of_a_file_counts(world):
    world.write("a.py", LONG)
    tick()
    world.start().read("a.py", limit=20).say("`purge` is an unused zebra.")
    assert status(world) == "current"
    tick()
    world.write("a.py", LONG + "purge()\n")
    assert status(world) == "unverified"


def test_a_use_that_appears_while_the_agent_works_counts(world):
    world.write("tax.py", TAX)
    agent = world.start().read("tax.py")
    tick()
    world.write("jobs.py", "purge()\n")
    tick()
    agent.say("`purge` is an unused zebra.")
    assert status(world) == "unverified"


def test_our_own_files_and_worktrees_are_no_use_of_a_name(world):
    tell(world, "`purge` in tax.py is an unused zebra.", {"tax.py": TAX}, git=True)
    world.run("export", "findings.jsonl")
    world.run("report", "--html", "report.html")
    world.git("worktree", "add", ".claude/worktrees/other")
    assert status(world) == "current"


def test_a_sparse_checkout_cannot_be_searched(world):
    tell(world, "`purge` is an unused zebra.", {"src/tax.py": TAX}, git=True)
    world.git("sparse-checkout", "set", "src")
    assert zebra(world)["reason"] == "The project could not be searched: the checkout is sparse."


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid(), reason="needs to change an owner")
def test_a_git_that_refuses_gives_unverified_unless_the_environment_allows_it(world):
    tell(world, "`purge` is an unused zebra.", {"tax.py": TAX}, git=True)
    os.chown(world.project, 12345, -1)
    assert "git refused: detected dubious ownership" in zebra(world)["reason"]
    os.environ.update(
        GIT_CONFIG_COUNT="1", GIT_CONFIG_KEY_0="safe.directory", GIT_CONFIG_VALUE_0="*"
    )
    assert status(world) == "current"


@pytest.mark.parametrize(
    "spelling",
    [
        "api.ts/limits.ts",
        "shop/src/limits.ts",
        "src/.../limits.ts",
        "src/{limits,other}.ts",
        "./limits",
        "@/limits",
        "_limits.ts_",
        "(src\\limits.ts:1)",
        "文件src/limits.ts里",
        "{root}/src/limits.ts",
    ],
)
@pytest.mark.parametrize("was_read", [True, False])
def test_every_spelling_names_the_file(world, spelling, was_read):
    files = {"src/api.ts": "1;\n", "src/other.ts": "2;\n", "src/limits.ts": "3;\n"}
    world.write("src/limits.ts", files["src/limits.ts"] if was_read else files.pop("src/limits.ts"))
    tell(world, f"A zebra is in {spelling.replace('{root}', str(world.project))} today.", files)
    assert status(world) == ("current" if was_read else "unverified")
    world.write("src/limits.ts", "4;\n")
    assert status(world) == ("stale" if was_read else "unverified")


@pytest.mark.parametrize(
    "spelling", ["`app/[id]/page.tsx`", "[the page](app/%5Bid%5D/page.tsx)", "page.tsx"]
)
def test_files_of_one_name_are_kept_apart(world, spelling):
    world.write("app/login/page.tsx", "export default function Page() {}\n")
    files = {"app/[id]/page.tsx": "one;\n", "app/(admin)/layout.tsx": "two;\n"}
    tell(world, f"{spelling} shows a zebra (see app/(admin)/layout.tsx).", files)
    world.write("app/login/page.tsx", "export default function Page(id) {}\n")
    assert status(world) == "current"
    assert [file["path"] for file in zebra(world)["files"]] == list(files)
    assert world.findings("app/login/page.tsx") == []


def test_a_path_in_a_worktree_is_checked_there(world):
    world.write("tax.py", TAX)
    world.commit()
    other = world.folder / "other"
    world.git("worktree", "add", other)
    (other / "tax.py").write_text("changed = 1\n")
    tick()
    world.start().read(other / "tax.py").say(f"{other}/tax.py has a zebra.")
    assert status(world) == "current"
    assert "zebra" not in world.briefing("Does tax.py have a zebra?")
    assert "zebra" in world.briefing(f"Does {other}/tax.py have a zebra?")
    (other / "tax.py").write_text(TAX)
    assert status(world) == "stale"


def test_a_note_rests_on_its_files_as_they_are_when_it_is_written(world):
    tell(world, "Done.", {"tax.py": TAX})
    world.write("tax.py", "changed = 1\n")
    world.call("log_work", agent_id="a1", notes="It now has a zebra.", files_read=["tax.py"])
    assert status(world) == "current"
    world.write("tax.py", TAX)
    assert status(world) == "stale"


def test_a_note_rests_on_the_files_that_it_names(world):
    world.write("tax.py", TAX)
    world.note("tax.py hides a zebra.")
    assert status(world) == "current"
    world.write("tax.py", "changed = 1\n")
    assert status(world) == "stale"


def test_a_finding_on_a_renamed_file_is_stale_and_keeps_its_words(world):
    tell(world, "tax.py:4 has a zebra.", {"tax.py": TAX})
    (world.project / "tax.py").rename(world.project / "vat.py")
    [found] = world.recall("zebra")
    assert (found["status"], found["text"]) == ("stale", "tax.py:4 has a zebra.")


@posix_only
@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("cat tax.py rates.py", TAX + "RATE = 0.2"),
        ("rg -n RATE", "rates.py:1:RATE = 0.2"),
        ("cd . && python -m dump rates.py", "0.2"),
    ],
)
def test_a_file_whose_text_is_not_shown_must_not_have_been_written(world, command, output):
    world.write("tax.py", TAX)
    world.write("rates.py", "RATE = 0.2\n")
    tick()
    agent = world.start().read("tax.py")
    agent.result(agent.call("Bash", {"command": command}), output).say("It charges a zebra.")
    assert status(world) == "current"
    tick()
    world.write("rates.py", "RATE = 0.25\n")
    assert status(world) == "unverified"


def test_a_changed_letter_that_the_client_could_not_decode_counts(world):
    world.write("menu.txt", "café\n".encode("latin-1"))
    tick()
    world.start().read("menu.txt", "caf\ufffd\n").say("menu.txt has a zebra.")
    assert (status(world), world.statuses()) == ("current", {"menu.txt": "unverified"})
    tick()
    world.write("menu.txt", "cafè\n".encode("latin-1"))
    assert (status(world), world.statuses()) == ("stale", {"menu.txt": "unverified"})


def test_a_report_rests_on_what_had_been_read_by_then(world):
    world.write("tax.py", TAX)
    agent = world.start().read("tax.py").say("tax.py has a zebra, and nothing else.")
    agent.user("Go on.").edit("tax.py", "pass", "return").say("tax.py now has an okapi instead.")
    assert [finding["status"] for finding in world.findings()] == ["current", "stale"]
    assert status(world) == "stale"


def test_an_agent_that_read_nothing_and_a_remark_are_never_current(world):
    world.agent("a1", report="It is a zebra.")
    world.start("a2").read("src/auth/tokens.ts").say("An okapi, so far.").read("src/auth/tokens.ts")
    assert zebra(world)["reason"] == "Its agent read no project file, so there is nothing to check."
    assert [hit["status"] for hit in world.recall("okapi")] == ["unverified"]


LINES = st.lists(
    st.sampled_from(["", "x = 1", "  return x", "/*", "é", "\t}"]), min_size=1, max_size=8
)
REPORTS = st.sampled_from(
    ["A zebra.", "`vat()` is a zebra.", "f0.py:1 ist ein zebra.", "# A\nzebra"]
)


@settings(max_examples=60)
@given(st.lists(LINES, min_size=1, max_size=3), REPORTS, LINES, st.data())
def test_any_change_to_what_was_read_counts_and_no_other(texts, report, unrelated, data):
    with tempfile.TemporaryDirectory() as folder:
        world, seen = World(folder), []
        agent = world.start()
        for number, lines in enumerate(texts):
            world.write(f"f{number}.py", "\n".join(lines))
            limit = data.draw(st.integers(0, len(lines)))
            agent.read(f"f{number}.py", limit=limit)
            seen.append(limit or len(lines))
        agent.clock = time.time()
        agent.say(report)
        world.write("unrelated.py", "\n".join(unrelated))
        assert status(world) == "current"

        number = data.draw(st.integers(0, len(texts) - 1))
        lines, at = texts[number], data.draw(st.integers(0, seen[number] - 1))
        changed = [*lines[:at], *data.draw(LINES), *lines[at + data.draw(st.integers(0, 1)) :]]
        if changed[: seen[number]] == lines[: seen[number]]:
            changed[at] += " "
        world.write(f"f{number}.py", "\n".join(changed))
        assert status(world) != "current"


@pytest.mark.parametrize("tool", ["Grep", "Bash"])
def test_a_line_that_only_a_search_showed_counts_although_other_lines_were_read(world, tool):
    world.write("rates.py", "import os\n\nRATE = 20\n")
    tick()
    agent = world.start()
    given = {"pattern": "RATE", "output_mode": "content", "command": "grep -rn RATE ."}
    agent.result(agent.call(tool, given), "rates.py:3:RATE = 20")
    agent.read("rates.py", limit=1).say("The tax is twenty percent.")
    assert world.findings()[0]["status"] == "current"
    tick()
    world.write("rates.py", "import os\n\nRATE = 25\n")
    assert world.findings()[0]["status"] == "unverified"


@pytest.mark.parametrize("tool", ["Grep", "Bash"])
@pytest.mark.parametrize("path", ["rates.py", "tax/rates.py"])
def test_removing_a_file_that_only_a_search_showed_counts(world, tool, path):
    world.write(path, "RATE = 20\n")
    world.write("other.py", "import os\n")
    world.write("unrelated.py", "\n")
    tick()
    agent = world.start()
    given = {"pattern": "RATE", "output_mode": "content", "command": "grep -rn RATE ."}
    agent.result(agent.call(tool, given), f"{path}:1:RATE = 20")
    agent.read("other.py").say("The tax is twenty percent.")
    tick()
    (world.project / "unrelated.py").unlink()
    assert world.findings()[0]["status"] == "current"
    (world.project / path).unlink()
    [found] = world.findings()
    assert (found["status"], found["reason"]) == (
        "unverified",
        f"Files that its author searched may have been removed: {path}.",
    )


@pytest.mark.parametrize("event", ["nothing", "the parent's file changes", "the parent is gone"])
def test_a_forks_findings_rest_on_what_its_parent_had_read(world, event):
    world.write("Makefile", "all:\n")
    tick()
    session = world.session().read("Makefile")
    fork = session.spawn("Go on.", "Fork", "fork")
    fork.path.write_text('{"type": "fork-context-ref"}\n' + fork.path.read_text())
    fork.read(SESSION).say("There is one build target.")
    tick()
    if event == "the parent's file changes":
        world.write("Makefile", "all:\nclean:\n")
    elif event == "the parent is gone":
        session.path.unlink()
    assert world.findings()[0]["status"] == ("current" if event == "nothing" else "unverified")


@pytest.mark.parametrize(
    ("name", "report"),
    [
        ("LICENSE", "`LICENSE` has a zebra."),
        ("CODEOWNERS", "The zebra is at CODEOWNERS:1."),
        ("conf.py", "Die conf.py-Datei hat ein zebra."),
    ],
)
@pytest.mark.parametrize(("was_read", "status"), [(True, "stale"), (False, "unverified")])
def test_a_name_needs_no_extension_and_can_be_in_a_compound(world, name, report, was_read, status):
    world.write(name, "one\n")
    tell(world, report, {name: "one\n"} if was_read else {"tax.py": TAX})
    world.write(name, "two\n")
    assert zebra(world)["status"] == status
