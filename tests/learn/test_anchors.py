"""What a finding rests on, and so which edits end it."""

import time

import pytest

TAX = """from rates import RATE


def vat(net):
    gross = net * RATE
    return round(gross, 2)


def purge(cache):
    cache.clear_everything()
"""
LIMITS = "export const MAX_ITEMS = 5;\nexport const MAX_AGE = 60;\n"
API = """import { MAX_ITEMS } from './limits';

export function list(rows) {
  return rows.slice(0, MAX_ITEMS);
}
"""
SQL = """create or replace function checkout(cart uuid) returns int as $$
begin
  return {};
end;
$$ language plpgsql;
"""


def tell(world, report, files):
    for name, text in files.items():
        world.write(name, text)
    return world.agent("a1", *files, report=report)


def zebra(world):
    return world.recall("zebra")[0]


def status(world):
    return zebra(world)["status"]


def change(world, name, old, new):
    text = (world.project / name).read_text()
    assert old in text
    world.write(name, text.replace(old, new, 1))


def search(agent, how, path, number, line):
    if how == "tool":
        given = {"pattern": "x", "output_mode": "content", "-n": True}
        return agent.result(agent.call("Grep", given), f"{path}:{number}:{line}")
    command, output = {
        "shell": ("grep -rn MAX . | head", f"./{path}:{number}:{line}"),
        "one file": (f"rg -n MAX {path}", f"{number}:{line}"),
        "no numbers": ("git grep MAX", f"{path}:{line}"),
    }[how]
    return agent.result(agent.call("Bash", {"command": command}), output)


@pytest.mark.parametrize(
    "report",
    [
        "`vat()` in tax.py charges a zebra 20%.",
        "vat() charges a zebra 20%.",
        "tax.py charges a zebra 20%.",
        "tax.py:4 charges a zebra 20%.",
        "On line 5 of tax.py a zebra pays 20%.",
        "## tax.py\n\n### `vat`\n\n- Charges a zebra 20%.",
        "| Function | What |\n|---|---|\n| `vat` | Charges a zebra 20% |",
        "A zebra pays 20%:\n```python\ngross = net * RATE\n```",
    ],
)
def test_a_constant_that_the_code_uses_ends_it_and_its_neighbour_does_not(world, report):
    tell(world, report, {"tax.py": TAX, "rates.py": "RATE = 0.2\nFEE = 1\n"})
    change(world, "rates.py", "FEE = 1", "FEE = 2")
    assert status(world) == "current"
    change(world, "rates.py", "0.2", "0.25")
    assert status(world) == "stale"


def test_a_constant_is_followed_through_an_alias_and_through_another_constant(world):
    tax = TAX.replace("import RATE", "import LEVY as RATE")
    tell(
        world,
        "`vat()` charges a zebra.",
        {"tax.py": tax, "rates.py": "BASE = 2\nLEVY = BASE / 10\n"},
    )
    assert status(world) == "current"
    change(world, "rates.py", "2", "3")
    assert status(world) == "stale"


@pytest.mark.parametrize("how", ["tool", "shell", "one file", "no numbers"])
@pytest.mark.parametrize("fate", ["edited", "renamed", "deleted"])
def test_a_line_that_a_search_showed_may_move_but_not_change(world, how, fate):
    world.write("src/api.ts", API)
    limits = world.write("src/limits.ts", LIMITS)
    agent = search(world.start().read("src/api.ts"), how, "src/limits.ts", 1, LIMITS.split("\n")[0])
    agent.say("api.ts takes its zebra count from limits.ts.")
    world.write("src/limits.ts", f"// Limits\n{LIMITS}")
    assert status(world) == "current"
    if fate == "edited":
        change(world, "src/limits.ts", "5", "50")
    else:
        limits.rename(limits.with_name("bounds.ts")) if fate == "renamed" else limits.unlink()
    assert status(world) == "stale"


@pytest.mark.parametrize(
    ("report", "verdict"),
    [
        ("a.py:250 sets a zebra.", "unverified"),
        ("a.py sets a zebra on lines 15-30.", "unverified"),
        ("a.py has 94,118 lines of zebra.", "unverified"),
        ("a.py:3 is a zebra, and a.py has 94,118 lines.", "unverified"),
        ("a.py is about a zebra.", "unverified"),
        ("a.py:12 sets a zebra.", "current"),
    ],
)
def test_only_lines_that_were_seen_can_be_vouched_for(world, report, verdict):
    world.write("a.py", "".join(f"value_{n} = {n}\n" for n in range(300)))
    world.start().read("a.py", limit=20).say(report)
    assert status(world) == verdict


def test_a_function_that_was_seen_only_in_part_is_unverified(world):
    world.write("tax.py", TAX)
    world.start().read("tax.py", limit=5).say("`vat()` rounds a zebra.")
    assert status(world) == "unverified"


@pytest.mark.parametrize("in_git", [False, True])
@pytest.mark.parametrize(
    "report",
    [
        "Nothing else calls `purge()`, not even a zebra.",
        "`purge` in tax.py is never called by a zebra.",
        "purge() has no other callers, zebra.",
        "The zebra `purge()` is unused.",
        "`purge()` tidak dipakai oleh zebra.",
    ],
)
def test_a_claim_that_nothing_uses_a_name_ends_with_a_new_use(world, report, in_git):
    tell(world, report, {"tax.py": TAX})
    if in_git:
        world.commit()
    world.write("notes.md", "purge()\n")
    world.write("jobs.py", "purged = 1\n")
    assert status(world) == "current"
    world.write("jobs.py", "purge(cache)\n")
    assert status(world) == "unverified"


@pytest.mark.parametrize(
    "report",
    [
        "0007.sql is the latest zebra definition of `checkout`.",
        "## `checkout` (latest: db/0007.sql)\n\n- Returns a zebra.",
        "`checkout` returns a zebra.",
    ],
)
def test_a_definition_in_a_migration_ends_with_a_later_one(world, report):
    world.write("db/0003.sql", SQL.format(3))
    tell(world, report, {"db/0007.sql": SQL.format(7)})
    world.write("db/0008.sql", "create table carts (id int);\n")
    assert status(world) == "current"
    world.write("db/0010.sql", SQL.format(10))
    assert status(world) == "unverified"


def test_the_newest_file_is_so_until_a_later_one_comes(world):
    tell(world, "db/0007.sql is the newest migration, zebra.", {"db/0007.sql": SQL.format(7)})
    assert status(world) == "current"
    world.write("db/0008.sql", "select 1;\n")
    assert status(world) == "unverified"


@pytest.mark.parametrize(
    "report", ["There is no vercel.json, zebra.", "`vercel.json` does not exist, zebra."]
)
def test_an_absent_file_is_so_until_it_is_there(world, report):
    tell(world, report, {"tax.py": TAX})
    assert status(world) == "current"
    world.write("vercel.json", "{}")
    assert status(world) == "stale"


def test_a_claim_of_absence_that_names_nothing_cannot_be_checked(world):
    tell(world, "There is no zebra support anywhere.", {"tax.py": TAX})
    assert status(world) == "unverified"


@pytest.mark.parametrize(
    "report",
    [
        *(
            f"A zebra count of five is set by {spelling}."
            for spelling in (
                "api.ts/limits.ts",
                "shop/src/limits.ts",
                "src/.../limits.ts",
                "src/{limits,api}.ts",
                "./limits",
                "@/src/limits",
                "_limits.ts_",
                "**limits.ts**",
                "[the limits](src/limits.ts#L1)",
                "src\\limits.ts",
                "MAX_ITEMS",
                "`MAX_ITEMS`",
            )
        ),
        "src/limits.ts sets the count.\n\nIt also has a zebra.",
        "## Limits\n\n- A zebra is among them.\n- src/limits.ts sets the count.",
    ],
)
def test_every_spelling_of_a_file_is_understood(world, report):
    tell(world, report, {"src/api.ts": API, "src/limits.ts": LIMITS, "src/other.ts": "1\n"})
    world.write("src/other.ts", "2\n")
    assert status(world) == "current"
    change(world, "src/limits.ts", "5", "50")
    assert status(world) == "stale"


def test_files_of_one_name_are_kept_apart(world):
    pages = [f"app/{folder}/page.tsx" for folder in ("[id]", "(admin)", "login")]
    report = f"- {pages[0]} shows a zebra.\n- `{pages[1]}` shows an okapi."
    tell(world, report, dict.fromkeys(pages, "export default 1;\n"))
    assert world.briefing(f"Work on {pages[2]}.") == ""
    world.write(pages[2], "changed\n")
    found = [world.recall(word)[0] for word in ("zebra", "okapi")]
    assert [(hit["status"], hit["files"]) for hit in found] == [
        ("current", [{"path": page, "status": "fresh", "lines": "1"}]) for page in pages[:2]
    ]


def test_a_path_in_a_worktree_is_judged_there(world):
    world.write("src/a.ts", "export const size = 1;\n")
    world.commit()
    world.git("worktree", "add", other := world.folder / "other")
    there = other / "src" / "a.ts"
    world.agent("a1", "src/a.ts", report="src/a.ts has an okapi of one.")
    there.write_text("export const size = 2;\n")
    world.agent("a2", there, report=f"{there} has a zebra of two.")

    assert (status(world), zebra(world)["text"]) == ("current", f"{there} has a zebra of two.")
    assert ("okapi" in (told := world.briefing("Work on src/a.ts")), "zebra" in told) == (
        True,
        False,
    )
    assert ("okapi" in (told := world.briefing(f"Work on {there}")), "zebra" in told) == (
        False,
        True,
    )
    there.write_text("export const size = 3;\n")
    assert status(world) == "stale"


def test_code_that_only_moved_is_cited_where_it_is_today(world):
    def seen():
        hit = zebra(world)
        return hit["status"], hit["text"], [(f["path"], f["lines"]) for f in hit["files"]]

    text = "{}:{}:\n- `vat()` (lines {}) rounds a zebra on line {}."
    tell(world, "## " + text.format("tax.py", 4, "4-6", 6).replace(":\n", "\n\n"), {"tax.py": TAX})
    world.write("tax.py", f"# One\n# Two\n\n{TAX}")
    assert seen() == ("current", text.format("tax.py", 7, "7-9", 9), [("tax.py", "7-9")])
    head, vat, purge = TAX.split("\n\n\n")
    world.write("tax.py", f"{head}\n\n\n{purge}\n\n{vat}\n")
    assert seen() == ("current", text.format("tax.py", 8, "8-10", 10), [("tax.py", "8-10")])
    time.sleep(0.02)  # A file's times are coarser than a transcript's.
    (world.project / "tax.py").rename(world.project / "lib" / "levy.py")
    assert seen() == (
        "current",
        text.format("lib/levy.py", 8, "8-10", 10),
        [("lib/levy.py", "8-10")],
    )


def test_an_older_twin_does_not_stand_in_for_a_deleted_file(world):
    world.write("twin.py", TAX)
    time.sleep(0.02)
    tell(world, "`vat()` in tax.py rounds a zebra.", {"tax.py": TAX})
    (world.project / "tax.py").unlink()
    assert status(world) == "stale"


def test_the_same_line_in_another_function_does_not_stand_in_for_an_edited_one(world):
    body = "    check_the_permissions(user)\n"
    tell(
        world, "a.py:2 checks a zebra.", {"a.py": f"def one(user):\n{body}\ndef two(user):\n{body}"}
    )
    change(world, "a.py", body, "    pass\n")
    assert status(world) == "stale"


@pytest.mark.parametrize(
    ("old", "new"), [("def vat", "@cache\ndef vat"), ("2)\n", "2)\n    # More\n    log()\n")]
)
def test_a_definition_may_not_grow(world, old, new):
    tell(world, "`vat()` rounds a zebra.", {"tax.py": TAX})
    change(world, "tax.py", old, new)
    assert status(world) == "stale"


@pytest.mark.parametrize("encoding", ["latin-1", "cp1251"])
def test_what_the_client_could_not_decode_is_never_fresh(world, encoding):
    path = world.write("a.py", b"NAME = 'caf\xe9'\n")
    world.start().read("a.py", "NAME = 'caf\ufffd'\n").say("`NAME` is a zebra.")
    path.write_bytes(
        b"NAME = 'caf" + ("è" if encoding == "latin-1" else "ж").encode(encoding) + b"'\n"
    )
    assert (world.statuses(), status(world)) == ({"a.py": "unverified"}, "unverified")


def test_output_that_a_hook_replaced_shows_no_change(world):
    world.write("tax.py", TAX)
    agent = world.start(age=900)
    agent.result(agent.call("Bash", {"command": "head tax.py"}), "[digest] 2 functions, 1 import")
    assert world.files() == {"tax.py": {"status": "unverified", "modified": False, "lines": "1-10"}}


LANGUAGES = {
    "a.py": ("def {}(n):\n    return n * {}\n", "{}"),
    "a.js": ("function {}(n) {{\n  return n * {};\n}}\n", "{}"),
    "a.ts": ("export const {} = (n: number) => {{\n  return n * {};\n}};\n", "{}"),
    "a.tsx": ("function {}() {{\n  return <b>{}</b>;\n}}\n", "{}"),
    "a.go": ("func {}(n int) int {{\n\treturn n * {}\n}}\n", "package a\n{}"),
    "a.rs": ("fn {}(n: u8) -> u8 {{\n    n * {}\n}}\n", "{}"),
    "A.java": ("  int {}(int n) {{\n    return n * {};\n  }}\n", "class A {{\n{}}}\n"),
    "A.cs": ("  int {}(int n)\n  {{\n    return n * {};\n  }}\n", "class A\n{{\n{}}}\n"),
    "a.c": ("int {}(int n) {{\n  return n * {};\n}}\n", "{}"),
    "a.cpp": ("int A::{}(int n) {{\n  return n * {};\n}}\n", "{}"),
    "a.rb": ("def {}(n)\n  n * {}\nend\n", "{}"),
    "a.php": ("function {}($n) {{\n  return $n * {};\n}}\n", "<?php\n{}"),
    "a.sql": ("create function {}() returns int as $$\nselect {};\n$$ language sql;\n", "{}"),
    "a.kt": ("fun {}(n: Int): Int {{\n    return n * {}\n}}\n", "{}"),
}


@pytest.mark.parametrize("name", LANGUAGES)
def test_a_name_stands_for_its_definition_in_each_language(world, name):
    function, frame = LANGUAGES[name]

    def source(*pairs):
        return frame.format("\n".join(function.format(*pair) for pair in pairs))

    tell(world, f"`scale` in {name} doubles a zebra.", {name: source(("other", 1), ("scale", 2))})
    world.write(name, source(("first", 0), ("other", 9), ("scale", 2), ("last", 0)))
    assert status(world) == "current"
    world.write(name, source(("other", 1), ("scale", 3)))
    assert status(world) == "stale"


@pytest.mark.parametrize(
    "report",
    [
        "`purge()` in tax.py:\n- A zebra is skipped when `round(gross, 2)` is used.",
        "## tax.py:4-6\n\nLine 10 clears the cache, but the tax does not spare a zebra.",
        "| Module | Calls |\n|---|---|\n| **tax** | Gives a zebra to `RATE` |",
        "tax.py:5 does not spare a zebra.",
        "tax.py:10 clears a zebra. " + "And so the whole design is like that. " * 20,
    ],
    ids=["a quote elsewhere", "its heading's lines", "a label", "an absence", "a long paragraph"],
)
def test_a_claim_that_reaches_past_what_it_cites_ends_with_a_change_there(world, report):
    tell(world, report, {"tax.py": TAX, "rates.py": "RATE = 0.2\n"})
    assert status(world) == "current"
    change(world, "tax.py", "round(gross, 2)", "0")
    assert status(world) != "current"
