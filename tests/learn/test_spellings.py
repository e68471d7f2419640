"""Other ways to write the same claim, the same code and the same search."""

import json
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
        ("rg -n MAX_I", "src\\limits.ts:1:"),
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


@pytest.mark.parametrize(
    ("name", "head", "body"),
    [
        ("a.py", "from uk import FEE, RATE", "def vat():\n    return RATE"),
        ("a.py", "from uk import (\n    FEE,  # a, b\n    RATE,\n)", "def vat():\n    return RATE"),
        ("a.py", "import FEE, uk as r", "def vat():\n    return r.RATE"),
        ("a.ts", "import FEE, {\n  RATE,\n} from './uk';", "function vat() {\n  return RATE;\n}"),
        ("a.js", "const { FEE, R: r } = require('uk');", "function vat() {\n  return r;\n}"),
        ("a.rs", "use a::{FEE, uk::{LOW, RATE}};", "fn vat() -> u8 {\n    RATE\n}"),
        ("A.java", "import a.FEE;\nimport uk.R;", "class A {\n  int vat() { return R.X; }\n}"),
        ("a.go", 'import (\n\t"FEE"\n\t"uk/r"\n)', "func vat() int {\n\treturn r.Rate\n}"),
    ],
)
def test_a_function_rests_on_where_its_own_names_are_imported_from(world, name, head, body):
    tell(world, "`vat` charges a zebra.", {name: f"{head}\n\n{body}\n"})
    change(world, name, "FEE", "TOLL")
    ends(world, name, "uk", "eu")


def test_a_relative_import_may_climb_further_only_if_its_file_has_moved(world):
    rest = "".join(f"export const other{n} = {n};\n" for n in range(20))
    tell(world, "`list()` has a zebra.", {"src/api.ts": API + rest})
    ends(world, "src/api.ts", "./limits", "../limits")
    time.sleep(0.02)  # A file's times are coarser than a transcript's.
    (world.project / "src/web").mkdir()
    (world.project / "src/api.ts").rename(world.project / "src/web/api.ts")
    assert status(world) == "current"


@pytest.mark.parametrize(
    "later",
    ["def vat(net):\n    return 0", "if EU:\n    RATE = 0", "RATE += 1", "RATE.update(uk=1)"],
)
def test_a_later_definition_in_the_same_file_counts(world, later):
    code = TAX.replace("from rates import RATE", "RATE = 2")
    tell(world, "`vat()` charges a zebra.", {"tax.py": code})
    code += "class Other:\n    RATE = 1\n    def vat(self):\n        pass\nRATES = vat(RATE)\n"
    world.write("tax.py", code)
    ends(world, "tax.py", f"{code}{later}\n")


@pytest.mark.parametrize(
    ("report", "files"),
    [
        ("`vat`", {"a.py": "R = {}\nR['uk'] = 20\nF = 77\ndef vat():\n    return R['uk']\n"}),
        ("a.py:6", {"a.py": "def r():\n  return 20\ndef f():\n  return 77\ndef v():\n  r()\n"}),
        (
            "`vat`",
            {
                "r.json": '{\n  "rate": 20,\n  "fee": 77\n}\n',
                "a.ts": "import conf from './r.json';\nconst vat = (n) => n * conf.rate;\n",
            },
        ),
        (
            "`vat`",
            {
                "r.ts": "const FEE = 77;\nconst RATE = 20;\nexport default RATE;\n",
                "a.ts": "import levy from './r';\nconst vat = (n) => n * levy;\n",
            },
        ),
        ("`f` runs, and vat gives", {"a.py": "def f(): 1\ndef vat(): 20\ndef zebra(): 77\n"}),
        ("`f` with max_rate", {"a.py": "MAX_RATE = 20\nFEE = 77\ndef f(): 1\n"}),
        ("a.py @ 2", {"a.py": "print(77)\nprint(20)\n"}),
        ("a.py:2 to the end", {"a.py": "print(77)\n" + "print(1)\n" * 40 + "print(20)\n"}),
        ("café.py:2", {"café.py": "print(77)\nprint(20)\n"}),
        ("naïve/größe.py line 2", {"naïve/größe.py": "print(77)\nprint(20)\n"}),
        ("见a.py:2", {"a.py": "print(77)\nprint(20)\n"}),
    ],
)
def test_a_finding_rests_on_one_value_and_not_on_its_neighbour(world, report, files):
    tell(world, f"{report} charges a zebra.", files)
    change(world, name := next(iter(files)), "77", "78")
    ends(world, name, "20", "25")


def test_a_pattern_stands_for_the_files_that_match_it(world):
    files = {"a.py": TAX, "src/limits.ts": LIMITS, "src/deep/b.ts": "1;\n"}
    tell(world, "`purge()` has a zebra from src/*.ts.", files)
    world.write("src/deep/b.ts", "2;\n")
    ends(world, "src/limits.ts", "5", "50")


@pytest.mark.parametrize(
    ("command", "output", "expected"),
    [
        ("grep -rhn MAX_ITEMS src", "1:export const MAX_ITEMS = 5;", "unverified"),
        ("awk 'NR<2' src/limits.ts", "export const MAX_ITEMS = 5;", "unverified"),
        ("grep -r MAX src | cut -d: -f2", "export const MAX_ITEMS = 5;", "unverified"),
        ("grep -rn MAX src", "src/wrapped.ts:1:export const MAX_ITEMS =", "unverified"),
        ("grep -rh MAX_AGE src", "export const MAX_AGE = 60;", "current"),
    ],
)
def test_a_constant_that_cannot_be_anchored_casts_doubt_on_its_users(
    world, command, output, expected
):
    world.write("src/api.ts", API)
    world.write("src/limits.ts", LIMITS)
    world.write("src/wrapped.ts", "export const MAX_ITEMS =\n  5;\n")
    agent = world.start().read("src/api.ts")
    agent.result(agent.call("Bash", {"command": command}), output)
    agent.say("`list()` returns five of a zebra.")
    assert status(world) == expected


@pytest.mark.parametrize(
    "report",
    ["db/7.sql holds the authoritative zebra.", "The newest SQL script is db/7.sql, zebra."],
)
def test_a_claim_of_being_in_force_ends_with_a_later_migration(world, report):
    tell(world, report, {"db/7.sql": SQL.format(7)})
    ends(world, "db/8.sql", SQL.format(8))


@pytest.mark.parametrize(
    "code",
    [
        "SIGN = 'caf\xe9'\ndef vat():\n    return SIGN\n",
        "SIGNS = {}\nSIGNS['fr'] = 'caf\xe9'\ndef vat():\n    return SIGNS\n",
    ],
)
def test_a_letter_that_could_not_be_decoded_in_what_a_function_uses_is_never_current(world, code):
    world.write("a.py", code.encode("latin-1"))
    world.start().read("a.py", code.replace("\xe9", "\ufffd")).say("`vat()` gives a zebra.")
    world.write("a.py", code.replace("\xe9", "\xe8").encode("latin-1"))
    assert status(world) != "current"


@pytest.mark.parametrize("spelling", ["{}:1", "`size` in `{}`", "[a.ts]({}#L1)", "file://{}"])
@pytest.mark.parametrize("place", ["other", "shop/.claude/worktrees/w"])
def test_a_path_in_a_worktree_is_judged_there_however_it_is_written(world, spelling, place):
    world.write("src/a.ts", "export const size = 1;\n")
    world.commit()
    other = world.project.parent / place.replace("shop", world.project.name)
    world.git("worktree", "add", other)
    there = other / "src" / "a.ts"
    there.write_text("export const size = 2;\n")
    world.agent("a1", there, report=f"{spelling.format(there.as_posix())} has a zebra of two.")
    assert status(world) == "current"
    there.write_text("export const size = 3;\n")
    assert status(world) == "stale"


@pytest.mark.parametrize("note", ["`RATE` is a zebra.", "r.py:1 has a zebra.", "It is a zebra."])
@pytest.mark.parametrize("declared", ["files_read", "files_modified"])
def test_a_note_on_a_changed_file_ends_when_that_is_reverted(world, note, declared):
    tell(world, "Done reading.", {"r.py": "RATE = 20\n"})
    world.write("r.py", "RATE = 25\n")
    world.call("log_work", agent_id="a1", notes=note, **{declared: ["./r.py"]})
    ends(world, "r.py", "25", "20")


def test_a_method_ends_with_a_namesake_only_in_its_own_class(world):
    method = "    def vat(self):\n        return {}\n"
    code = f"class Other:\n{method.format(1)}class Tax:\n{method.format(2)}"
    tell(world, "a.py:5 has a zebra.", {"a.py": code})
    ends(world, "a.py", code + method.format(3))


@pytest.mark.parametrize("gone", [0, 1])
def test_a_finding_from_a_deleted_transcript_is_still_checked_after_a_new_scan(world, gone):
    world.write("tax.py", TAX)
    parts = [
        world.agent("a1", "tax.py", report="`vat()` has a zebra.", age=900),
        world.agent("a1", "tax.py", prompt="Go on.", report="`purge()` has an okapi."),
    ]
    assert status(world) == "current"
    parts[gone].path.unlink()
    world.run("scan", "--again")
    assert world.recall("okapi")[0]["status"] == "current"
    ends(world, "tax.py", "from rates", "from levies")


def test_a_name_beside_a_citation_rests_on_its_uses(world):
    code = "from x import clear_bill\n\ndef pay():\n    send()\n\ndef undo():\n    clear_bill(1)\n"
    tell(world, "pay.py:4 sends a zebra, and `clear_bill` then gets 1.", {"pay.py": code})
    change(world, "pay.py", "def pay", "LIMIT = 3\n\ndef pay")
    ends(world, "pay.py", "clear_bill(1)", "clear_bill(2)")


def test_a_name_that_no_anchor_holds_rests_on_all_that_was_seen(world):
    rpc = "begin\n" + "".join(f"  v_total := v_total + {n};\n" for n in range(9)) + "end\n"
    files = {"tax.py": TAX, "rpc.txt": rpc}
    tell(world, "tax.py:4 is a zebra of the RPC's final `v_total`.", files)
    ends(world, "rpc.txt", "+ 8", "- 8")


def test_a_quoted_definition_ends_with_a_last_member(world):
    code = "/// One result\npub struct Outcome {\n    pub name: String,\n    pub size: u64,\n}\n"
    tell(world, f"## The zebra in all.rs\n\n```rust\n{code}```", {"all.rs": f"use a::b;\n\n{code}"})
    ends(world, "all.rs", "u64,\n", "u64,\n    pub count: u8,\n")


def test_a_key_that_is_absent_from_settings_may_be_added_anywhere(world):
    settings = '[workspace]\nmembers = ["a"]\n\n[package]\nexclude = ["notes"]\n'
    tell(
        world,
        "In Cargo.toml, the zebra's `exclude` is absent by `members`.",
        {"Cargo.toml": settings},
    )
    ends(world, "Cargo.toml", '["a"]\n', '["a"]\nexclude = ["b"]\n')


def test_a_common_word_is_not_taken_for_a_key_in_some_settings(world):
    files = {"Cargo.toml": '[package]\nname = "a"\n', "a.rs": 'fn f() {\n    expand("{x}");\n}\n'}
    tell(world, "Added a zebra with `<name>` placeholders.", files)
    ends(world, "a.rs", "{x}", "{y}")


def test_a_placeholder_that_no_anchor_holds_rests_on_all_that_was_seen(world):
    files = {
        "a.py": "TARGET_DIR = ''\n",
        "b.py": 'def f(t):\n    return t.replace("<" + "hash>")\n',
    }
    tell(world, "`TARGET_DIR` takes a `<hash>` of a zebra.", files)
    ends(world, "b.py", '"<" + "hash>"', '"{hash}"')


def test_a_database_function_that_was_only_seen_called_ends_with_a_later_migration(world):
    policy = "create policy mine on carts\n  using (owns_shop(shop_id));\n"
    tell(world, "db/7.sql:1 lets only a zebra in, by `owns_shop()`.", {"db/7.sql": policy})
    ends(world, "db/8.sql", SQL.replace("checkout", "owns_shop"))


def test_the_sentence_that_leads_up_to_a_quote_must_hold_too(world):
    lead = (
        "## Zebra\n\nIn tax.py the cache is emptied at line 10, and the tax is then worked out so:"
    )
    tell(world, f"{lead}\n\n```py\ngross = net * RATE\n```", {"tax.py": TAX})
    assert [f["status"] for f in world.recall("gross")] == ["current"]
    change(world, "tax.py", "cache.clear_everything()", "pass")
    assert [f["status"] for f in world.recall("gross")] == ["stale"]


def test_an_item_of_a_list_that_claims_to_be_complete_ends_with_another(world):
    tell(world, "Places with a zebra, only one:\n\n- `purge()` in tax.py", {"tax.py": TAX})
    ends(world, "jobs.py", "purge(cache)\n")


def test_a_comparison_with_the_whole_project_rests_on_all_that_was_seen(world):
    tell(world, "`vat()` is the closest existing zebra.", {"tax.py": TAX, "b.py": "x = 1\n"})
    ends(world, "b.py", "def closer():\n    pass\n")


def test_a_line_number_belongs_to_the_passages_own_file_before_the_last_ones(world):
    report = "## Files\n\n- a.py is short.\n- b.py adds/removes a zebra (line 5)."
    tell(world, report, {"a.py": TAX, "b.py": TAX})
    change(world, "b.py", "def vat", "\n\ndef vat")
    assert "(line 7)" in zebra(world)["text"]


def test_a_step_of_a_function_that_its_lead_in_names_rests_on_the_steps_before(world):
    report = "The `vat(net)` function at line 4 goes so:\n\n- Then it rounds a zebra (line 6)."
    tell(world, report, {"tax.py": TAX})
    ends(world, "tax.py", "net * RATE", "net")


def test_a_list_of_settings_whose_file_is_not_named_ends_with_another_key(world):
    tell(
        world,
        "- Zebras: clap, serde, cargo_metadata",
        {"a.toml": "serde = 1\ncargo_metadata = 2\n"},
    )
    ends(world, "a.toml", "serde", "toml_edit = 3\nserde")


def test_what_a_command_does_rests_on_all_that_was_seen(world):
    tell(world, "`shop purge` keeps a zebra.", {"tax.py": TAX, "cli.py": "run(keep=True)\n"})
    ends(world, "cli.py", "True", "False")


@pytest.mark.parametrize("ending", ["*.test.ts", "<name>.test.ts"])
def test_an_ending_is_no_file_that_went_unseen(world, ending):
    tell(world, f"`vat()` skips a zebra such as {ending}.", {"tax.py": TAX})
    assert status(world) == "current"


def test_lines_in_a_heading_without_a_file_are_those_of_the_file_below(world):
    tell(world, "## Steps\n\nLines 9-10:\n\n- `purge()` drops a zebra.", {"tax.py": TAX})
    change(world, "tax.py", "def vat", "\n\ndef vat")
    assert "Lines 11-12:" in zebra(world)["text"]


def test_what_notes_say_of_code_rests_on_all_that_was_seen(world):
    files = {"plan.md": "# Plan\n\nSo far `build_all` is slow.\n", "all.py": "run(jobs=1)\n"}
    tell(world, "## From plan.md\n\n- `build_all` is a slow zebra.", files)
    ends(world, "all.py", "1", "8")


@pytest.mark.parametrize("mention", ["make backup", "keep_history"])
def test_a_word_that_only_notes_hold_is_not_vouched_for_by_them(world, mention):
    files = {"README.md": f"Use {mention}.\n", "tax.py": TAX, "cli.py": "run(jobs=1)\n"}
    tell(world, f"`purge()` is a zebra for `{mention}`.", files)
    ends(world, "cli.py", "1", "8")


@pytest.mark.parametrize("claim", ["has no undo mechanism", "Gap: no way to undo"])
def test_a_missing_feature_may_turn_up_wherever_its_subject_is_used(world, claim):
    tell(world, f"`purge()`, the zebra: {claim}.", {"tax.py": TAX})
    ends(world, "undo.py", "reverse(purge)\n")


def test_a_passage_without_a_subject_among_two_files_rests_on_all_that_was_seen(world):
    report = "## Tax\n\n- `vat()` adds tax.\n- `list()` cuts rows.\n- Zebras are skipped."
    tell(world, report, {"tax.py": TAX, "api.ts": API, "other.py": "x = 1\n"})
    world.write("other.py", "x = 2\n")
    found = json.loads(world.run("findings", "--json").stdout)["findings"]
    assert {f["text"]: f["status"] for f in found if f["status"] != "current"} == {
        "Tax:\n- Zebras are skipped.": "unverified"
    }
