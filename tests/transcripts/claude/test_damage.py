import json
import tempfile

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from subagent_reuse import limits
from subagent_reuse.cli.main import cli
from subagent_reuse.transcripts.claude import results
from tests.support.world import CALLBACK, SESSION, World, rewrite

BOTH = {CALLBACK: "fresh", SESSION: "fresh"}


def test_a_lone_surrogate_or_invalid_utf8_costs_no_line(world):
    agent = world.start(prompt="Half \ud83d emoji").read("\ud83d.txt", "\ud83d").read(CALLBACK)
    agent.say("Bad BYTES here.")
    agent.path.write_bytes(agent.path.read_bytes().replace(b"BYTES", b"\xff"))

    context = world.context()
    assert context["task"] == "Half \ufffd emoji"
    assert context["summary"].endswith("Bad \ufffd here.")
    assert world.statuses()[CALLBACK] == "fresh"
    assert world.json("scan")["damaged_lines"] == 0


@pytest.mark.parametrize(
    "damage",
    [
        lambda a, b: a + b"\0" * 100 + b"\n" + b,
        lambda a, b: a + b,
        lambda a, b: a + b"\n" + a[:90] + b,
        lambda a, b: a + b"\nnot json\n" + b,
        lambda a, b: a + b"\n" + b"[" * 100_000 + b"\n" + b,
    ],
    ids=["padding", "two records", "half a record", "text", "deep"],
)
def test_damage_is_counted_and_every_record_around_it_is_indexed(world, damage):
    path = world.agent("a1", CALLBACK, SESSION).path
    lines = path.read_bytes().split(b"\n")
    path.write_bytes(b"\n".join([*lines[:2], damage(lines[2], lines[3]), *lines[4:]]))

    assert world.statuses() == BOTH
    assert world.json("scan")["damaged"] == {str(path): 1}


@pytest.mark.parametrize(
    "save", [lambda b: b"\xef\xbb\xbf" + b, lambda b: b.replace(b"\n", b"\r\n"), bytes.rstrip]
)
def test_a_bom_crlf_or_no_final_newline_is_no_damage(world, save):
    path = world.agent("a1", CALLBACK, SESSION).path
    path.write_bytes(save(path.read_bytes()))
    assert (world.statuses(), world.context()["summary"]) == (BOTH, "Done reading.")
    assert world.json("scan")["damaged_lines"] == 0


def test_colour_codes_are_dropped_from_words(world):
    world.agent("a1", report="\x1b[1;32mAll passed.\x1b[0m")
    assert world.context()["summary"] == "All passed."


def test_unicode_separators_break_no_line(world):
    world.write("a.txt", "a\u2028b\x85c\x0cd\ne\n")
    path = world.agent("a1", "a.txt").path
    path.write_bytes(
        path.read_bytes()
        .replace(b"\\u2028", "\u2028".encode())
        .replace(b"\\u0085", "\x85".encode())
    )
    assert world.statuses() == {"a.txt": "fresh"}
    world.write("a.txt", "a\u2028b\x85c\x0cd\nE\n")
    assert world.files()["a.txt"]["changed_lines"] == "2"


def test_a_half_written_line_is_indexed_once_when_complete(world):
    path = world.agent("a1", report="The only report.").path
    whole = path.read_bytes()
    path.write_bytes(whole[:-60])
    assert (world.context()["summary"], world.json("scan")["damaged_lines"]) == ("", 0)
    path.write_bytes(whole)
    assert len(world.call("recall", query="only report")["results"]) == 1


def test_an_oversized_line_is_skipped_and_counted(world):
    world.start().read(CALLBACK).user("x" * (limits.LINE_BYTES + 1)).read(SESSION)
    assert (world.statuses(), world.json("scan")["damaged_lines"]) == (BOTH, 1)


def test_a_fault_in_the_parser_costs_only_that_transcript_and_is_named(world, monkeypatch):
    path = world.agent("a1", CALLBACK).path
    world.agent("a2")
    monkeypatch.setattr(results, "parse_read", None)
    assert world.ids() == ["a2"]
    assert world.json("scan")["skipped"] == [f"{path}: TypeError in the parser"]
    assert (
        json.loads(CliRunner().invoke(cli, ["report", "--json"], catch_exceptions=False).stdout)[
            "agents"
        ]
        == 1
    )


def test_an_oversized_transcript_is_skipped_and_named(world):
    path = world.agent("a1").path
    with path.open("r+b") as file:
        file.truncate(limits.TRANSCRIPT_BYTES + 1)
    assert world.json("scan")["skipped"] == [f"{path}: larger than 4096 MiB"]
    path.unlink()


@pytest.mark.parametrize(
    "field", ["usage", "id", "cwd", "timestamp", "uuid", "sessionId", "version"]
)
@pytest.mark.parametrize("value", ["absent", None, 7, [{}], float("nan")])
def test_a_missing_or_retyped_field_loses_nothing_else(world, field, value):
    def change(record):
        holder = record["message"] if field in ("usage", "id") else record
        holder[field] = value
        if value == "absent":
            del holder[field]

    agent = world.agent("a1", CALLBACK, SESSION).line(
        type="from-the-future", message={"content": 1}
    )
    rewrite(agent.path, change)
    assert (world.statuses(), world.context()["summary"]) == (BOTH, "Done reading.")


ANYTHING = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(st.characters())
    | st.sampled_from(["Read", "tool_use", "9999-12-31T23:59:59Z"]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3)
    ),
    max_leaves=4,
)


def places(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


@settings(max_examples=120)
@given(st.data())
def test_no_bytes_crash_a_scan_or_hide_another_agent(data):
    with tempfile.TemporaryDirectory() as folder:
        world = World(folder)
        world.agent("good", CALLBACK)
        session = world.session()
        agent = (
            session.spawn("Task", "Bad", agent_id="bad").read(SESSION).edit(SESSION, "900", "60")
        )
        agent.result(agent.call("Bash", {"command": "cat a"}), "a")
        session.collect(agent, f"About {SESSION}")
        path = data.draw(
            st.sampled_from([session.path, agent.path, agent.path.with_suffix(".meta.json")])
        )
        records = [json.loads(line) for line in path.read_bytes().splitlines()]
        spots = [spot for record in records for spot in places(record)]
        for at in data.draw(st.lists(st.integers(0, len(spots) - 1), max_size=6)):
            spots[at][0][spots[at][1]] = data.draw(ANYTHING)
        content = "".join(json.dumps(record) + "\n" for record in records).encode()
        cut = data.draw(st.integers(0, 2 * len(content)))
        path.write_bytes(content[:cut] + data.draw(st.binary(max_size=40)) + content[cut:])

        assert world.statuses("good") == {CALLBACK: "fresh"}
        assert b"in the parser" not in world.stored()
        assert [world.context(agent_id)["agent_id"] for agent_id in world.ids()] == world.ids()
