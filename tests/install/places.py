"""Ways to have the program installed, and a project that is full of modules."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import subagent_reuse
from tests.support.claude import ROOT
from tests.support.world import SESSION

PACKAGE = Path(subagent_reuse.__file__).parent
_UNNEEDED = (PACKAGE.name, "claude_agent_sdk", "mypy", "pip", "hypothesis")
BASE_PYTHON = Path(sys.executable).resolve()
PWSH = shutil.which("pwsh") or shutil.which("pwsh", path=ROOT / ".venv" / "powershell" / "bin")
# Python loads the second kind by itself, before any of our code.
LATE = ["mcp/__init__.py", "msgspec/__init__.py", "json.py", "click.py", "sqlite3.py", "winreg.py"]
EARLY = ["sitecustomize.py", "usercustomize.py", "subagent_reuse/__init__.py", "warnings.py"]


def plant(world, names):
    """Give the project modules that leave a mark when they run. Return the mark's path."""
    mark = world.folder / "project code ran"
    for name in names:
        world.write(name, f"open({str(mark)!r}, 'a').write({name!r})\n")
    return mark


def fill(folder, *, editable=False):
    """Make a folder what pip would, from the packages that the tests run with."""
    folder.mkdir(parents=True, exist_ok=True)
    for path in Path(sysconfig.get_path("purelib")).iterdir():
        if path.suffix != ".pth" and not path.name.startswith(_UNNEEDED):
            (folder / path.name).symlink_to(path)
    if editable:
        (folder / "editable.pth").write_text(str(PACKAGE.parent))
    else:
        shutil.copytree(PACKAGE, folder / PACKAGE.name)


def make_venv(folder):
    venv.create(folder, symlinks=True)
    fill(Path(sysconfig.get_path("purelib", "venv", {"base": folder})))
    return folder / "bin" / "python"


def user_site():
    ask = [BASE_PYTHON, "-m", "site", "--user-site"]
    return Path(subprocess.check_output(ask, text=True).strip())


def registered(world):
    entry = json.loads((world.home / ".claude.json").read_bytes())["mcpServers"]["subagent-reuse"]
    return [entry["command"], *entry["args"]]


def start_plugin(world):
    return world.home / ".claude/skills/subagent-reuse-start/.claude-plugin/plugin.json"


def hook_in(path, event="SubagentStart"):
    [group] = json.loads(path.read_bytes())["hooks"][event]
    return group["hooks"][0]["command"]


def shell(name):
    if name == "pwsh":
        os.environ |= {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
        return [PWSH, "-NoProfile", "-NonInteractive", "-Command"]
    return [shutil.which(name), "-c"]


def learn(world):
    world.agent("a1", SESSION)
    world.note("Sessions expire after 900 s.", SESSION)


def spawn_through(world, command, **env):
    """Run a hook's command for a spawn, see that it lets it go ahead, and return its output."""
    event = json.dumps(world.launch(f"Change {SESSION}"))
    done = subprocess.run(
        command, input=event, env=os.environ | env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def claim_to_be(world, version):
    """Keep the real client, but change the version that it gives."""
    script = world.home / "bin" / "claude"
    first, *_, last = script.read_text().splitlines()
    script.write_text(f'{first}\n[ "$1" = --version ] && exec echo {version}\n{last}\n')


def faults(world, *arguments, **options):
    """Return the last check of each part that `doctor` does not call ok."""
    checks = world.json("doctor", *arguments, **options)["checks"]
    return {check["part"]: check for check in checks if check["status"] != "ok"}


def merge_into(path, **values):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | values))
