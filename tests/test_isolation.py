import os
from pathlib import Path

from subagent_reuse import config


def test_every_test_runs_in_a_throwaway_home_with_nothing_inherited(tmp_path):
    assert Path.home().is_relative_to(tmp_path.resolve())
    assert Path(config.load().projects_dir).is_relative_to(tmp_path.resolve())
    assert [
        name for name in os.environ if name.startswith(("CLAUDE", "ANTHROPIC", "SUBAGENT"))
    ] == ["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"]
