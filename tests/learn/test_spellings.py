"""Other ways to write the same claim, the same code and the same search."""

import time

import pytest

from tests.learn.test_anchors import API, LIMITS, SQL, TAX, change, status, tell, zebra


def ends(world, *edit):
    assert status(world) == "current"
    change(world, *edit) if len(edit) == 3 else world.write(*edit)
    assert status(world) != "current"


@pytest.mark.parametrize(
    "report",
    [
        "`purge()` isn't called, zebra.",
        "`purge()` is **never** called, zebra.",
        "`purge()` is no longer used, zebra.",
        "`purge()` is safe to remove, zebra.",
        "I couldn't find any caller of `purge()`, zebra.",
        "No zebra invokes `purge()`.",
        "## Unused functions\n\n- `purge()`, zebra",
        "| Function | Callers |\n|---|---|\n| `purge` zebra | 0 |",
        "`vat()` is a zebra, and `refund_all` is not defined anywhere.",
    ],
)
def test_a_claim_of_no_use_ends_with_a_use(world, report):
    tell(world, report, {"tax.py": TAX})
    world.write("other.py", "x = 1\n")
    ends(world, "jobs.py", "refund_all(purge)\n")


@pytest.mark.parametrize(
    "files",
    [
        {"a.py": "class T:\n    r = 20\n    f = 77\n    def vat(self):\n        return self.r\n"},
        {"a.py": "def new(self):\n  self.r = 20\n  self.f = 77\ndef vat(self):\n  return self.r\n"},
        {"a.py": "RATE = 20\nFEE = 77\ndef get():\n    return RATE\ndef vat():\n    get()\n"},
        {"A.java": "class A {\n  int r = 20;\n  int f = 77;\n  int vat() { return r; }\n}\n"},
        {"a.rs": "const RATE: u8 = 20;\nconst F: u8 = 77;\nfn vat() {\n  2\n    * RATE\n}\n"},
        {
            "r.js": "const RATE = 20;\nconst FEE = 77;\n",
            "a.js": "const { RATE: r } = require('./r');\nfunction vat() {\n  return r;\n}\n",
        },
    ],
)
def test_a_function_rests_on_its_value_wherever_that_is_set(world, files):
    tell(world, "`vat` charges a zebra.", files)
    change(world, name := next(iter(files)), "77", "78")
    ends(world, name, "20", "25")


@pytest.mark.parametrize(
    "cite",
    ["lines 4 through 10", "between lines 4 and 10", "L4..10", "L4 and the purge function"],
)
def test_all_that_is_cited_counts(world, cite):
    tell(world, f"In tax.py, {cite}, is a zebra.", {"tax.py": TAX})
    ends(world, "tax.py", "clear_everything", "keep")


@pytest.mark.parametrize("spelling", ["src/limits.{ts,js}", "the limits module", "limits\\.ts"])
def test_a_file_beside_a_function_counts(world, spelling):
    files = {"a.py": TAX, "src/limits.ts": LIMITS, "src/limits.js": "1;\n"}
    tell(world, f"`purge()` has a zebra from {spelling}.", files)
    ends(world, "src/limits.ts", "5", "50")


@pytest.mark.parametrize("report", ["a.py (300 lines) sets `v_3`", "a.py sets `v_3` and `v_250`"])
def test_what_lies_past_a_partial_read_is_unverified(world, report):
    world.write("a.py", "".join(f"v_{n} = {n}\n" for n in range(300)))
    world.start().read("a.py", limit=20).say(f"{report}, zebra.")
    assert status(world) == "unverified"


@pytest.mark.parametrize(
    ("command", "prefix"),
    [
        ("find src | xargs grep -n MAX_I", "src/limits.ts:1:"),
        ("cat src/limits.ts | grep MAX_I", ""),
        ("rg -n --heading MAX_I", "src/limits.ts\n1:"),
        ("rg --vimgrep MAX_I", "src/limits.ts:1:14:"),
    ],
)
def test_a_constant_counts_however_it_was_searched_for(world, command, prefix):
    world.write("src/api.ts", API)
    world.write("src/limits.ts", LIMITS)
    agent = world.start().read("src/api.ts")
    agent.result(agent.call("Bash", {"command": command}), prefix + LIMITS.split("\n")[0])
    agent.say("`list()` returns five of a zebra.")
    ends(world, "src/limits.ts", "5", "50")


@pytest.mark.parametrize(
    ("first", "later", "text"),
    [
        ("db/7.sql", "db/8.sql", SQL.upper()),
        ("db/7.sql", "db/8.sql", SQL.replace("function ", "function\n  ")),
        ("db/7_a/migration.sql", "db/8_b/migration.sql", SQL),
    ],
)
def test_a_later_migration_counts_however_it_is_written(world, first, later, text):
    tell(world, "`checkout` returns a zebra.", {first: SQL.format(7)})
    ends(world, later, text.format(8))


def test_a_catch_all_route_is_followed_into_a_renamed_folder(world):
    tell(world, "app/[...slug]/tax.py:4 has a zebra.", {"app/[...slug]/tax.py": TAX})
    time.sleep(0.02)  # A file's times are coarser than a transcript's.
    (world.project / "app").rename(world.project / "web")
    assert (status(world), zebra(world)["text"][:13]) == ("current", "web/[...slug]")


def test_a_finding_on_output_that_a_hook_replaced_is_unverified(world):
    world.write("tax.py", TAX)
    time.sleep(0.1)
    agent = world.start()
    agent.result(agent.call("Bash", {"command": "cat tax.py"}), "[digest] 2 functions")
    agent.say("tax.py rounds a zebra.")
    assert status(world) == "unverified"
