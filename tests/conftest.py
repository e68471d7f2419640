import os
import shutil
import tempfile
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import HealthCheck, settings

from tests.support.claude import Claude
from tests.support.world import World

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--claude", default="current", help="a client version under .clients/")


@pytest.fixture(autouse=True)
def world(tmp_path, monkeypatch):
    """Give every test a throwaway home, and an environment built from nothing."""
    world = World(tmp_path)
    tools = [Path(found).parent for found in map(shutil.which, ("git", "node", "sh")) if found]
    env = {
        "HOME": str(world.home),
        "USERPROFILE": str(world.home),
        "PATH": os.pathsep.join(map(str, dict.fromkeys([*tools, "/usr/bin", "/bin"]))),
        "SHELL": "/bin/bash",
        "TMPDIR": str(tmp_path),
        "COLUMNS": "200",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
    }
    env |= {name: os.environ[name] for name in ("SYSTEMROOT", "PATHEXT") if name in os.environ}
    monkeypatch.chdir(world.project)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with mock.patch.dict(os.environ, env, clear=True):
        yield world


@pytest.fixture
def claude(world, request):
    return Claude(world, request.config.getoption("--claude"))
