"""What commit a0d2562 released. Later versions may add to it, and take nothing away."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import subagent_reuse
from tests.support.stdio import Server
from tests.support.world import CALLBACK, INVOICE, SESSION, added, posix_only

TOOLS = {
    "route_task": "task! files directory agent_type",
    "get_context": "agent_id! files max_tokens query",
    "recall": "query! files limit",
    "list_agents": "include_done limit offset",
    "register_agent": "description! agent_id files directory",
    "log_work": "agent_id! notes files_read files_modified replaces",
    "mark_done": "agent_id! done",
}
COMMANDS = {
    "setup": "--client --scope --no-hooks --brief-prompts --dry-run",
    "uninstall": "--client --scope --dry-run",
    "doctor": "--client --json",
    "demo": "",
    "scan": "--all-projects --again --json",
    "agents": "--include-done --all -n --limit --offset --json",
    "show": "-f --file -q --query --max-tokens --json",
    "route": "-f --file -d --directory --agent-type --json",
    "recall": "-f --file -n --limit --json",
    "findings": "-n --limit --include-retracted --all --json",
    "note": "-f --file --replaces --json",
    "retract": "--undo --json",
    "brief": "--description --agent-type --json",
    "briefings": "-n --limit --json",
    "forget": "--all --all-projects --json",
    "report": "--all-projects --html --json",
    "completion": "",
    "export": "--json",
    "import": "--json",
    "sync": "--dry-run --auto --no-auto --again --set-up --leave -y --yes --json",
}


def missing(result, fields):
    return [field for field in fields.split() if field not in result]


def test_the_tools_take_their_arguments_and_require_no_more():
    with Server() as server:
        listed = {t["name"]: t["inputSchema"] for t in server.request("tools/list")["tools"]}
    assert list(listed) == list(TOOLS)
    for name, arguments in TOOLS.items():
        assert missing(listed[name]["properties"], arguments.replace("!", "")) == []
        assert listed[name].get("required", []) == [
            word[:-1] for word in arguments.split() if word.endswith("!")
        ]


def test_the_results_have_their_fields(world):
    world.agent("a1", CALLBACK, SESSION, report=f"{CALLBACK} has a zebra.")
    world.write(SESSION, "changed\n")
    with Server() as server:
        reuse = server.settled("route_task", task="x", files=[CALLBACK])
        new = server.call("route_task", task="x", files=[INVOICE])
        context = server.call("get_context", agent_id="a1")
        [hit] = server.call("recall", query="zebra")["results"]
        listed = server.call("list_agents")
        written = [
            server.call("register_agent", description="x", agent_id="r1"),
            server.call("log_work", agent_id="r1", notes="x"),
            server.call("mark_done", agent_id="r1"),
        ]
    for result, fields in [
        (reuse, "action agent_id description score breakdown via reason next_step"),
        (reuse, "stale_files stale_warning"),
        (reuse["breakdown"], "file_overlap modified_bonus directory_match recency"),
        (new, "action reason next_step existing_agents"),
        (new["existing_agents"][0], "agent_id description score idle file_count stale_files"),
        (context, "agent_id agent_type description last_active done task summary learnings"),
        (context, "compact_summaries notes files stale_files"),
        (context["files"][1], "path status modified changed_lines"),
        (hit, "finding_id agent_id source kind last_active said status text files"),
        (hit["files"][0], "path status lines"),
        (listed, "total agents"),
        (listed["agents"][0], "agent_id agent_type description file_count last_active done"),
        *((result, "agent_id") for result in written),
        (written[1], "finding_id"),
        (written[-1], "done"),
        (world.json("findings"), "total counts findings"),
        (world.json("note", "x", "--replaces", hit["finding_id"]), "finding_id replaced"),
        (world.json("retract", hit["finding_id"], "--undo"), "finding_id retracted text"),
        (world.json("briefings"), "total briefings unbriefed_total unbriefed"),
        (world.json("export", "x.jsonl"), "exported unfit"),
        (world.json("import", "x.jsonl"), "imported known"),
        (world.json("scan"), "agents projects transcripts damaged_lines damaged skipped seconds"),
        (world.json("report"), "agents projects bytes_read same_file_share identical_share note"),
        (world.json("report"), "most_reread policies modelled_agents model_to_recorded prices"),
        (world.json("report")["briefings"], "tasks share mean_chars files_pointed_to"),
        (world.json("report")["holdout"], "briefed withheld verdict tokens turns"),
        (world.json("forget", "r1"), "agent_ids still_in"),
    ]:
        assert missing(result, fields) == []


@pytest.mark.parametrize(("command", "flags"), COMMANDS.items())
def test_each_command_has_its_flags(world, command, flags):
    words = world.run(command, "--help").stdout.replace(",", " ").split()
    assert missing(words, flags) == []


def test_the_public_python_names(world):
    assert world.run("--version").stdout == f"subagent-reuse {subagent_reuse.__version__}\n"


@posix_only
@pytest.mark.parametrize("format_2", ["in place"], indirect=True)
def test_the_entries_that_its_setup_wrote_still_serve_and_brief(world, format_2):
    def run(file, name, event):
        [entry] = json.loads((Path(__file__).with_name("format_2") / file).read_text())["hooks"][
            name
        ]
        command = entry["hooks"][0]["command"]
        command = command.replace("/fixture/venv/bin/python", shlex.quote(sys.executable))
        return subprocess.check_output(command, shell=True, input=json.dumps(event).encode())

    with Server([sys.executable, *format_2["server"]["subagent-reuse"]["args"]]) as server:
        assert server.settled("list_agents")["total"] == 3
    prompt = "Add a discount to src/cart.py."
    call = {"hook_event_name": "PreToolUse", "tool_name": "Agent", "tool_input": {"prompt": prompt}}
    assert run("settings.json", "PreToolUse", call) == b""
    plugin = "skills/subagent-reuse-start/.claude-plugin/plugin.json"
    reply = run(plugin, "SubagentStart", world.launch(prompt))
    assert "subagent-reuse" in added(json.loads(reply))
    assert "Totals are in cents." in world.briefing(prompt)
