from tests.support.claude import answers, ours
from tests.support.world import CALLBACK, INVOICE, SESSION, TOKENS

AWKWARD = {
    "crlf.txt": b"one\r\ntwo\r\n",
    "bom.txt": b"\xef\xbb\xbfone\ntwo\n",
    "no_newline.txt": b"one\ntwo",
    "numbers.txt": "     1→one\n2\ttwo\n\n     4→\n".encode(),
    "separators.txt": "a\u2028b\x85c\x0cd\n".encode(),
    "blank_ends.txt": b"\n\n  one  \n\n\n",
    "reminder.txt": b"<system-reminder>\nnot one\n</system-reminder>\n",
    "latin1.txt": b"caf\xe9\n",
    "empty.txt": b"",
}
LONG = "".join(f"line {number}\n" for number in range(1, 101))


def test_after_setup_the_client_routes_by_what_a_subagent_did(world, claude):
    world.run("--setup")
    related = ours("route_task", task="Refresh tokens", files=[CALLBACK, TOKENS])

    def change_then_ask(_):
        world.write(CALLBACK, "export function callback() {\n  return elsewhere();\n}\n")
        return related

    model = claude.play(
        {
            "MAIN": [
                ours("route_task", task="Fix the redirect", files=[CALLBACK, SESSION]),
                claude.spawn("[[FIXER]] Fix the redirect"),
                related,
                change_then_ask,
                ours("route_task", task="Round totals", files=[INVOICE]),
            ],
            "FIXER": [
                [claude.read(CALLBACK), claude.read(SESSION)],
                claude.edit(CALLBACK, "'/'", "next"),
                "The target was hard-coded.",
            ],
        }
    )

    first, second, third, fourth = answers(model.requests["MAIN"][-1], "route_task")
    assert (first["action"], first["existing_agents"]) == ("CREATE_NEW", [])
    assert (second["action"], second["score"], second["stale_files"]) == ("REUSE", 62.5, [])
    assert "stale_warning" not in second
    assert (third["action"], third["score"], third["stale_files"]) == ("REUSE", 42.5, [CALLBACK])
    assert "Re-read" in third["stale_warning"]
    assert fourth["action"] == "CREATE_NEW"
    assert [(a["agent_id"], a["description"]) for a in fourth["existing_agents"]] == [
        (second["agent_id"], "Fix redirect")
    ]
    assert world.context(second["agent_id"])["summary"].endswith("The target was hard-coded.")


def test_a_change_before_the_first_scan_is_stale_and_untouched_files_are_fresh(world, claude):
    for name, content in (AWKWARD | {"long.txt": LONG}).items():
        world.write(name, content)
    reads = [claude.read(name) for name in (*AWKWARD, CALLBACK, SESSION)]
    reads.append(claude.read("long.txt", offset=10, limit=5))
    claude.play({"MAIN": [claude.spawn("[[READER]] Read")], "READER": [reads, "Read them."]})
    world.write(CALLBACK, "export function callback() {\n  return elsewhere();\n}\n")
    (world.project / SESSION).unlink()

    [agent_id] = world.ids()
    expected = dict.fromkeys([*AWKWARD, "long.txt"], "fresh") | {
        CALLBACK: "stale",
        SESSION: "deleted",
        "latin1.txt": "unverified",
    }
    assert world.statuses(agent_id) == expected
    assert world.files(agent_id)[CALLBACK]["changed_lines"] == "2"
    assert world.files(agent_id)["long.txt"]["lines"] == "10-14"

    for name, content in AWKWARD.items():
        world.write(name, content + b"more")
    assert {world.statuses(agent_id)[name] for name in AWKWARD} == {"stale"}


def test_a_read_that_the_client_cut_short_is_never_taken_for_the_whole_file(world, claude):
    texts = {
        "many_lines.txt": "a\n" * 2500,
        "many_tokens.txt": "".join(f"{number} {'word ' * 18}\n" for number in range(1500)),
        "wide.txt": "x" * 3000,
    }
    for name, text in texts.items():
        world.write(name, text + "end\n")
    reads = [claude.read(name) for name in texts]
    claude.play({"MAIN": [claude.spawn("[[READER]] Read")], "READER": [*reads, "Read them."]})
    [agent_id] = world.ids()
    assert world.statuses(agent_id)["many_lines.txt"] == "fresh"

    for name, text in texts.items():
        world.write(name, text + "END\n")
    files = world.files(agent_id)
    assert [
        n for n, file in files.items() if file["status"] == "fresh" and "lines" not in file
    ] == []


def test_edits_writes_and_shell_commands_replay_to_what_is_on_disk(world, claude):
    files = {"crlf.txt": b"one\r\ntwo\r\n", "gone.txt": "a\nb\nc\n", "long.txt": LONG}
    for name, content in (files | {"cat.txt": "\n  x\ny\n", "sed.txt": LONG}).items():
        world.write(name, content)
    steps = [
        [claude.read(name) for name in files],
        claude.edit("crlf.txt", "two", "two\nthree"),
        claude.edit("gone.txt", "b", ""),
        claude.edit("long.txt", "line 50\n", "fifty\nand more\n"),
        ("Write", {"file_path": str(world.project / "new.txt"), "content": "made\n"}),
        ("Bash", {"command": "cat cat.txt"}),
        ("Bash", {"command": "sed -n 3,7p sed.txt"}),
        ("Bash", {"command": "cat > here.txt <<'EOF'\n$HOME\nEOF"}),
        "Changed them.",
    ]
    claude.play({"MAIN": [claude.spawn("[[WORKER]] Work")], "WORKER": steps})

    [agent_id] = world.ids()
    changed = {"status": "fresh", "modified": True}
    assert world.files(agent_id) == dict.fromkeys([*files, "new.txt", "here.txt"], changed) | {
        "cat.txt": {"status": "fresh", "modified": False},
        "sed.txt": {"status": "fresh", "modified": False, "lines": "3-7"},
    }
