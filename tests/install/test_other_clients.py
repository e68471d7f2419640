import json
import re
import shutil
import subprocess
import tomllib

import pytest

from subagent_reuse.config import VARIABLES
from subagent_reuse.errors import ReuseError
from subagent_reuse.install import installer
from subagent_reuse.install.json_file import JsonFile
from subagent_reuse.install.plan import Options
from subagent_reuse.install.toml_file import TomlFile
from tests.install.places import faults
from tests.support.claude import ROOT
from tests.support.others import OpenCode, OpenCode2
from tests.support.world import posix_only

OPENCODE, TOML, HOOKS = ".config/opencode/opencode.json", ".codex/config.toml", ".codex/hooks.json"
THEIRS = '{"hooks": [{"type": "command", "command": "true"}]}'
SAVED = [
    *((OPENCODE, text) for text in (None, "", "{}", "{ }\n", "{\n}", '{"mcp":{}}', "{/* a */}")),
    (OPENCODE, '\ufeff// top\r\n{ // a\r\n\t"url": "http://x/*,}", /* b */\r\n}\r\n'),
    (OPENCODE, '{\n  "mcp": {\n    // mine\n    "x": {"command": ["a",],}, // last\n  }\n}\n'),
    (OPENCODE, '{\n  "mcp": {\n    // none yet\n  }\n}\n'),
    *((TOML, text) for text in (None, "", "\n", "a = 1", "a = nan\n\n\n", "[mcp_servers]\n")),
    (TOML, '\ufeff# é\r\n[mcp_servers.x]\r\ncommand = "y"\r\n\r\n# of z\r\n[z]\r\n# end'),
    (TOML, 'text = """\n[mcp_servers.subagent-reuse]\n"""\n'),
    (TOML, 'mcp_servers = {x = {command = "y"}}\n'),
    (TOML, 'mcp_servers = { x = {command = "y"}, }\n'),
    (TOML, "mcp_servers = { }\n"),
    (TOML, 'mcp_servers.x.command = "y"\n'),
    (TOML, 'mcp_servers = {\n  x = {command = "y"}, # TOML 1.1\n}\n'),
    (TOML, 'a = {\n  b = "\\e",\n}\n'),
    (OPENCODE, '{"share": {env:SHARE}, "mcp": {"x": {"enabled": {env:X}}}, "a": "{env:A}"}'),
    *((HOOKS, text) for text in ("{ }", "{\n}\n", '{\n  "hooks": {\n  }\n}\n')),
    (HOOKS, '\ufeff{"hooks": {"UserPromptSubmit": [ ]}}'),
    *((HOOKS, text) for text in ("", "{}", '{"hooks": {"SubagentStart": []}}')),
    (HOOKS, f'{{\r\n\t"hooks": {{"SubagentStart": [{THEIRS}], "Stop": [{THEIRS}]}}\r\n}}'),
]


def save(world, name, text):
    path = world.home / name
    path.parent.mkdir(parents=True, exist_ok=True)
    if text is not None:
        path.write_bytes(text.encode())
    return "opencode" if name == OPENCODE else "codex"


def files(world):
    found = (p for p in world.home.rglob("*") if world.data not in (p, *p.parents))
    return {path: path.is_file() and path.read_bytes() for path in found}


def setup(world, client, *, prompts=True, dry_run=False):
    options = Options(prompts=prompts)
    return installer.setup(world.config(), client, options, dry_run=dry_run).changes


def uninstall(world, client):
    return installer.uninstall(world.config(), client, ["user"], dry_run=False).changes


def entry(world, client):
    if client == "codex":
        return TomlFile(str(world.home / TOML)).get("mcp_servers", "subagent-reuse")
    return JsonFile(str(world.home / OPENCODE), has_comments=True).get("mcp", "subagent-reuse")


@pytest.mark.parametrize(("name", "text"), SAVED)
def test_uninstall_restores_every_byte(world, name, text):
    client, before = save(world, name, text), files(world)
    planned = setup(world, client, dry_run=True)
    assert files(world) == before
    assert setup(world, client) == planned
    assert entry(world, client)["args" if client == "codex" else "command"][-1] == "subagent_reuse"
    assert setup(world, client) == []
    assert len(setup(world, client, prompts=False)) == 1
    uninstall(world, client)
    assert (files(world), uninstall(world, client)) == (before, [])


@posix_only
@pytest.mark.parametrize("name", [OPENCODE, TOML, HOOKS])
@pytest.mark.parametrize("linked", ["file", "missing file", "folder"])
def test_a_link_stays_and_what_it_points_to_is_restored(world, name, linked):
    client, path, target = save(world, name, None), world.home / name, world.home / "dotfiles"
    target.mkdir()
    if linked == "folder":
        path.parent.rmdir()
        path.parent.symlink_to(target)
    else:
        path.symlink_to(target / path.name)
    if linked == "file":
        path.write_text("a = 1\n" if name == TOML else '{"description": "mine"}')
    before = files(world)
    setup(world, client)
    assert "subagent_reuse" in (target / path.name).read_text()
    uninstall(world, client)
    assert files(world) == before


def test_uninstalling_one_client_leaves_the_other_set_up(world):
    save(world, OPENCODE, "{}")
    save(world, TOML, "a = 1\n")
    setup(world, "codex")
    before = files(world)
    assert uninstall(world, "opencode") == []
    setup(world, "opencode")
    assert "Codex is still set up" in world.run("uninstall", "--client", "opencode").stdout
    assert (files(world), setup(world, "codex")) == (before, [])


@pytest.mark.parametrize("theirs_last", [True, False])
def test_uninstall_says_when_codex_will_distrust_a_hook_of_the_users(world, theirs_last):
    save(world, HOOKS, None)
    setup(world, "codex")
    hooks = json.loads((world.home / HOOKS).read_text())
    hooks["hooks"]["SubagentStart"].insert(int(theirs_last), json.loads(THEIRS))
    save(world, HOOKS, json.dumps(hooks))
    assert ("trust them again" in str(uninstall(world, "codex"))) == theirs_last
    left = json.loads((world.home / HOOKS).read_text())
    assert left == {"hooks": {"SubagentStart": [json.loads(THEIRS)]}}


def test_codex_passes_the_server_every_variable_once_setup_has_repaired_an_older_entry(world):
    save(world, TOML, None)
    setup(world, "codex")
    text = re.sub("env_vars = .*", 'env_vars = ["MINE"]', (world.home / TOML).read_text())
    save(world, TOML, text)
    found = faults(world, "--client", "codex", code=1, PGPASSWORD="hunter2")
    assert found["registration"]["detail"] == "Codex does not give the server PGPASSWORD."
    setup(world, "codex")
    assert entry(world, "codex")["env_vars"] == ["MINE", *VARIABLES]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (TOML, "[mcp_servers.subagent-reuse]\nenabled = false\n"),
        (OPENCODE, '{"mcp": {"subagent-reuse": {"enabled": false}}}'),
        (OPENCODE, '{"mcp": {"servers": {"subagent-reuse": {"disabled": true}}}}'),
    ],
)
def test_a_server_that_is_turned_off_stays_off_and_is_a_problem(world, name, text):
    setup(world, client := save(world, name, text))
    found = faults(world, "--client", client, code=1)
    assert "turns the server off" in found["registration"]["detail"]
    uninstall(world, client)
    assert "subagent-reuse" not in (world.home / name).read_text()


@pytest.mark.parametrize(("kind", "status"), [(OpenCode, "warning"), (OpenCode2, "problem")])
def test_the_plugin_of_version_0_1_is_a_problem_for_opencode_2_until_setup(world, kind, status):
    kind(world)
    setup(world, "opencode")
    plugin = world.home / ".config/opencode/plugins/subagent-reuse.js"
    [options] = re.findall(r"(?m)^const SETUP = .*", plugin.read_text())
    released = (ROOT / "tests/real_client/opencode_plugin_0.1.0.js").read_text()
    plugin.write_text(released.replace("const SETUP = {}", options))
    found = faults(world, "--client", "opencode", code=int(status == "problem"))
    assert found["hook"]["status"] == status
    setup(world, "opencode")
    assert "hook" not in faults(world, "--client", "opencode")


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        (OPENCODE, '{"a": }', "is not valid JSON"),
        (OPENCODE, '{"mcp": []}', "`mcp` that is not an object"),
        (TOML, "a = ", "is not valid TOML"),
        (HOOKS, '{"hooks": {"SubagentStart": 1}}', "`hooks.SubagentStart` that is not a list"),
    ],
)
def test_a_broken_file_is_refused_before_anything_changes(world, name, text, cause):
    client, before = save(world, name, text), files(world)
    with pytest.raises(ReuseError, match=cause):
        setup(world, client)
    assert (files(world), world.data.exists()) == (before, False)


def test_an_older_entry_is_updated_and_keeps_the_users_keys_and_comments(world):
    rest = "# of z\n[z]\n"
    save(world, TOML, f'[mcp_servers.subagent-reuse]\ncommand = "old"\nenv.A = "1"\n{rest}')
    old = '{"mcp": {"subagent-reuse": {"enabled": true, // why\n"command": ["old"]}}}'
    save(world, OPENCODE, old)
    for client in ("opencode", "codex"):
        setup(world, client)
    codex = tomllib.loads((world.home / TOML).read_text())["mcp_servers"]["subagent-reuse"]
    opencode = JsonFile(str(world.home / OPENCODE), has_comments=True)
    assert (codex["env"], codex["command"] == "old") == ({"A": "1"}, False)
    assert opencode.get("mcp", "subagent-reuse", "enabled") is True
    assert "// why" in opencode.text
    assert "old" not in opencode.get("mcp", "subagent-reuse", "command")
    uninstall(world, "codex")
    assert (world.home / TOML).read_text() == rest


def test_plain_setup_mentions_a_client_that_it_finds_and_leaves_it_alone(world, claude):
    save(world, TOML, "a = 1\n")
    world.settings.parent.mkdir()
    world.settings.write_text(before := '{"hooks": {"UserPromptSubmit": []}}')
    said = world.run("setup", "--brief-prompts").stdout
    assert ("setup --client codex" in said, "OpenCode" in said) == (True, False)
    assert (world.home / TOML).read_text() == "a = 1\n"
    assert len(json.loads(world.settings.read_text())["hooks"]["UserPromptSubmit"]) == 1
    world.run("uninstall")
    assert world.settings.read_text() == before


def test_a_missing_client_or_a_wrong_scope_is_named(world):
    assert "Install Codex" in world.run("setup", "--client", "codex", code=1).stderr
    assert "user scope" in world.run("setup", "--client=codex", "--scope=local", code=2).stderr


@posix_only
@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
@pytest.mark.parametrize("command", [["/gone"], ["false"], ["echo", "{junk"], ["sleep", "60"]])
def test_opencodes_plugin_leaves_the_task_alone_whatever_is_broken(world, command):
    from subagent_reuse.install.opencode import _plugin_text

    script = """
        const client = { session: { get: async () => ({ data: { id: "s" } }) } }
        const hooks = await server({ client, directory: ".", worktree: "." })
        const args = { prompt: "Go." }
        await hooks["tool.execute.before"]({ tool: "task", sessionID: "s" }, { args })
        console.log(args.prompt)
    """
    path = world.write("plugin.mjs", _plugin_text(command, prompts=False) + script)
    assert subprocess.check_output(["node", path], text=True, timeout=30) == "Go.\n"
