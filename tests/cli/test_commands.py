import os
import subprocess
from contextlib import suppress

import pytest

from subagent_reuse import __version__
from subagent_reuse.cli.main import cli
from tests.support.stdio import PROGRAM
from tests.support.world import CALLBACK, posix_only


def at_terminal(*arguments, **env):
    controller, terminal = os.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    with subprocess.Popen(
        [*PROGRAM, *arguments], env=os.environ | {"TERM": "xterm"} | env, **streams
    ):
        os.close(terminal)
        seen = b""
        with suppress(OSError):
            while chunk := os.read(controller, 4096):
                seen += chunk
    os.close(controller)
    return seen.decode()


def test_the_demo_tells_the_story_and_leaves_nothing_behind(world):
    before = set(world.folder.rglob("*"))
    story = world.run("demo").stdout
    parts = ("<prior-work>", "ends after 15 minutes", "  current  ", "  stale  ", "REUSE")
    places = list(map(story.index, parts))
    assert places == sorted(places)
    assert set(world.folder.rglob("*")) == before


def test_json_is_what_the_matching_tool_returns(world):
    world.agent("a1", CALLBACK, report="A zebra.")
    assert world.json("agents") == world.call("list_agents")
    assert world.json("show", "a") == world.context()
    assert world.json("route", "A task", "-f", CALLBACK) == world.route(CALLBACK)
    assert world.json("recall", "a", "zebra") == world.call("recall", query="a zebra")


@pytest.mark.parametrize(
    "command", [["agents"], ["show", "a1"], ["recall", "zebra"], ["route", CALLBACK]]
)
def test_peoples_text_stays_text_even_on_a_cp1252_console(world, command):
    text = "[bold]zebra[/oops] :smile: \x1b]0;title\x07 登录"
    session = world.session()
    session.collect(session.spawn(text, text, agent_id="a1").read(CALLBACK), text)
    shown = world.run(*command, PYTHONIOENCODING="cp1252").stdout
    assert "[bold]zebra[/oops] :smile: " in shown
    assert "\x1b" not in shown


def test_an_empty_history_gets_a_plain_answer_from_every_command(world):
    commands = [["agents"], ["recall", "x"], ["briefings"], ["report"], ["scan"]]
    firsts = [world.run(*command).stdout.split()[0] for command in commands]
    assert firsts == ["No", "Nothing", "The", "Is", "0"]


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["show", "nobody"], 1, "Unknown agent_id 'nobody'"),
        (["report", "--html", "no/such/folder.html"], 1, "cannot be written"),
        (["agents", "--limit", "0"], 2, "Bad `limit`"),
        (["forget"], 2, "either an ID or --all"),
        (["forget", ""], 2, "either an ID or --all"),
        (["fly"], 2, "No such command"),
    ],
)
def test_a_failure_exits_with_1_and_a_misuse_with_2(world, arguments, code, message):
    done = world.run(*arguments, code=code)
    assert (done.stdout, message in done.stderr) == ("", True)


def test_version_examples_and_completion(world):
    assert world.run("--version").stdout == f"subagent-reuse {__version__}\n"
    assert all("Examples:" in command.epilog for command in (cli, *cli.commands.values()))
    assert "_SUBAGENT_REUSE_COMPLETE" in world.run("completion", "zsh").stdout
    asking = {
        "_SUBAGENT_REUSE_COMPLETE": "bash_complete",
        "COMP_WORDS": "subagent-reuse re",
        "COMP_CWORD": "1",
    }
    assert world.run(**asking).stdout.split() == ["plain,recall", "plain,report", "plain,retract"]


@posix_only
def test_at_a_terminal_there_is_help_a_progress_bar_and_colour_unless_declined(world):
    world.agent("a1")
    assert "Usage: subagent-reuse" in at_terminal()
    assert "Scanning" in at_terminal("scan", "--all-projects")
    assert world.run("scan", "--all-projects").stderr == ""
    assert "\x1b[36m" in at_terminal("agents")
    assert "\x1b[36m" not in at_terminal("agents", NO_COLOR="1")
