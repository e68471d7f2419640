import os

import pytest

from subagent_reuse import config
from subagent_reuse.errors import InputError


def test_the_defaults_are_the_working_directory_and_the_home_folder(world):
    found = config.load()
    assert (found.project_path, found.scan_interval, found.holdout) == (str(world.project), 30, 0)
    assert (found.projects_dir, found.data_dir) == (str(world.storage), str(world.data))


def test_a_project_path_that_is_not_utf8_is_refused():
    with pytest.raises(InputError, match="not valid UTF-8"):
        config.load({}, cwd="/caf\udce9")


def test_each_variable_wins_over_its_fallback():
    env = {"CLAUDE_PROJECT_DIR": "/a", "CLAUDE_CONFIG_DIR": "/c", "SUBAGENT_DATA_DIR": ""}
    assert config.load(env).project_path == "/a"
    assert config.load(env).projects_dir == os.path.join("/c", "projects")
    assert config.load(env | {"CLAUDE_PROJECT_PATH": "/b"}).project_path == "/b"
    assert config.load(env | {"CLAUDE_PROJECTS_DIR": "/d"}).projects_dir == "/d"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("SUBAGENT_SCAN_INTERVAL_MS", value) for value in ("soon", "-1", "nan", "inf")),
        ("SUBAGENT_HOLDOUT", "1.5"),
        ("SUBAGENT_PRICE_OUTPUT", "$5"),
        *(
            (name, __file__)
            for name in ("SUBAGENT_DATA_DIR", "CLAUDE_PROJECT_PATH", "CLAUDE_PROJECTS_DIR")
        ),
    ],
)
def test_an_invalid_variable_is_named(name, value):
    with pytest.raises(InputError, match=name):
        config.load({name: value})
