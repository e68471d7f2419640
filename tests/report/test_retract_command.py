import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from subagent_reuse.report import retract_command
from tests.support.world import posix_only

FOLDER = "/a b/it's \\'; touch x; $(touch x) `touch x` !! \u2019; touch x; \u2018 登录"
SHELLS = {name: shutil.which(name) for name in ("sh", "bash", "zsh", "fish")}
SHELLS["pwsh"] = shutil.which("pwsh") or shutil.which(
    "pwsh", path=Path(sys.prefix, "powershell/bin")
)


@posix_only
@pytest.mark.parametrize("shell", SHELLS)
def test_a_shell_takes_any_folder_as_a_name_and_keeps_nothing_of_it(world, shell, monkeypatch):
    if not SHELLS[shell]:
        pytest.skip(f"{shell} is not installed")
    program = world.write(
        "bin/subagent-reuse", '#!/bin/sh\nprintf "%s|" "$CLAUDE_PROJECT_PATH" "$@"'
    )
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent), prepend=":")
    monkeypatch.setenv("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1")
    monkeypatch.setenv("POWERSHELL_TELEMETRY_OPTOUT", "1")
    template = retract_command.template(FOLDER, powershell=shell == "pwsh")
    script = template.replace(retract_command.ID, "f1") + "; subagent-reuse"

    shown = subprocess.check_output([SHELLS[shell], "-c", script], encoding="utf-8")
    assert shown.replace("\n", "") == f"{FOLDER}|retract|f1||"
    assert not (world.project / "x").exists()


@pytest.mark.parametrize("folder", ["/a\nb", "/a\tb", "/a\x1b[201~b", "/a\u202eb"])
def test_a_folder_that_could_steer_a_terminal_gets_no_command(folder):
    assert retract_command.template(folder, powershell=False) == ""


def test_only_a_plain_id_goes_into_a_command():
    ids = ["f0123456789a", "--undo", "f1; ls", "f1\n", ""]
    assert list(filter(retract_command.is_safe_id, ids)) == ["f0123456789a"]
