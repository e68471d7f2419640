import pytest

from subagent_reuse.transcripts.claude.results import parse_read
from tests.support.world import CALLBACK, SESSION

TEXT = "one\ntwo\nthree\n"
REMINDER = "\n\n<system-reminder>\nBe careful.\n</system-reminder>\n"
WHOLE = {"status": "fresh", "modified": False}


def after_read(world, result, **given):
    world.write("a.txt", TEXT)
    agent = world.start()
    agent.result(agent.call("Read", {"file_path": "a.txt", **given}), result)
    return agent


@pytest.mark.parametrize(
    "result",
    [
        "1\tone\n2\ttwo\n3\tthree\n4\t",
        "     1→one\n     2→two\n     3→three\n     4→" + REMINDER,
        [{"type": "text", "text": "     1\tone\n     2\ttwo\n     3\tthree\n     4\t"}],
    ],
)
def test_each_numbering_is_read(world, result):
    after_read(world, result)
    assert world.files() == {"a.txt": WHOLE}


@pytest.mark.parametrize(
    "result",
    [
        "Wasted call — file unchanged since your last Read.",
        "<persisted-output>\nOutput too large. Preview:\n1\tone\n</persisted-output>",
        [{"type": "image", "source": {}}],
    ],
)
def test_a_result_without_content_is_unverified(world, result):
    after_read(world, result)
    assert world.statuses() == {"a.txt": "unverified"}


def test_a_wasted_call_keeps_the_earlier_view(world):
    agent = world.start().read(CALLBACK)
    agent.result(agent.call("Read", {"file_path": CALLBACK}), "Wasted call — file unchanged")
    assert world.statuses() == {CALLBACK: "fresh"}


def test_offset_and_limit_may_be_strings(world):
    after_read(world, "2\ttwo", offset="2", limit="1")
    assert world.files() == {"a.txt": WHOLE | {"lines": "2"}}


def test_a_later_notice_makes_a_read_partial(world):
    agent = after_read(world, "1\tone\n2\ttwo")
    agent.line(type="attachment", attachment={"type": "read_truncation_notice"})
    assert world.files() == {"a.txt": WHOLE | {"lines": "1-2"}}


def test_parallel_results_pair_by_id_and_errors_count_for_nothing(world):
    agent = world.start()
    calls = [agent.call("Read", {"file_path": name}) for name in (CALLBACK, SESSION)]
    agent.result(calls[1], "1\texport const maxAge = 900;\n2\t")
    agent.result(calls[0], "No permission", is_error=True)
    assert world.files() == {SESSION: WHOLE}


@pytest.mark.parametrize(
    ("before", "tool", "given", "after"),
    [
        ("a a\n", "Edit", {"old_string": "a", "new_string": "b", "replace_all": True}, "b b\n"),
        ("a\nb\nc\n", "Edit", {"old_string": "b", "new_string": ""}, "a\nc\n"),
        ("\u201ca\u201d\n", "Edit", {"old_string": '"a"', "new_string": '"b"'}, "\u201cb\u201d\n"),
        (
            "a\n",
            "MultiEdit",
            {"edits": [{"old_string": o, "new_string": n} for o, n in ("ab", "bc")]},
            "c\n",
        ),
        ("a\n", "Write", {"content": "b\r\n"}, "b\r\n"),
    ],
)
def test_a_change_replays_as_the_client_makes_it(world, before, tool, given, after):
    agent = world.start().read("a.txt", before)
    agent.result(agent.call(tool, {"file_path": "a.txt", **given}), "Updated.")
    world.write("a.txt", after)
    assert world.files() == {"a.txt": {"status": "fresh", "modified": True}}
    world.write("a.txt", before)
    assert world.statuses() == {"a.txt": "stale"}


def test_a_change_that_cannot_be_replayed_is_unverified(world):
    world.write("n.ipynb", "{}")
    agent = world.start().edit(CALLBACK, "'/'", "next").read(SESSION, "something else\n")
    agent.edit(SESSION, "900", "60")
    agent.result(agent.call("NotebookEdit", {"notebook_path": "n.ipynb"}), "Updated.")
    unverified = {"status": "unverified", "modified": True}
    assert world.files() == dict.fromkeys([CALLBACK, SESSION, "n.ipynb"], unverified)


@pytest.mark.parametrize("first", [1, 98, 7999, 20_000])
@pytest.mark.parametrize("form", ["{}\t{}", "{:6}→{}", "{:6}\t{}"])
def test_only_consecutive_numbers_count_as_lines(form, first):
    lines = ["1\tone", "", "  2→two", "three"]
    listing = "\n".join(form.format(n, line) for n, line in enumerate(lines, first))
    for tail in ("", "\nA note.", "\n" + form.format(first + 5, "skipped"), REMINDER):
        shown = parse_read(listing + tail, 0)
        assert (shown.start, shown.lines) == (first, lines)
