import shutil

import pytest

from tests.support.world import CALLBACK, TOKENS, posix_only


@pytest.mark.parametrize(("one", "other"), [("a-b", "a/b"), ("新聞", "暫存")])
def test_projects_that_share_a_storage_folder_see_only_their_own_agents(world, one, other):
    folders = [world.folder / "w" / name for name in (one, other)]
    for at, folder in enumerate(folders):
        folder.mkdir(parents=True)
        world.agent(f"a{at}", cwd=folder, report="A finding.")

    assert len(list(world.storage.iterdir())) == 1
    for at, folder in enumerate(folders):
        assert world.ids(folder) == [f"a{at}"]
        assert [
            r["agent_id"] for r in world.call("recall", folder, query="finding")["results"]
        ] == [f"a{at}"]


def test_windows_spellings_are_one_project_and_one_file(world):
    for at, (cwd, path) in enumerate(
        [("C:\\p", "C:\\p\\A.ts"), ("c:\\p", "c:\\p\\a.ts"), ("C:\\P", "/c/p/a.ts")]
    ):
        agent = world.start(f"a{at}", cwd=cwd)
        agent.result(agent.call("Read", {"file_path": path}), "1\tx")

    assert world.ids("C:\\p") == ["a0", "a1", "a2"]
    assert {path for at in range(3) for path in world.files(f"a{at}", project="C:\\p")} == {"a.ts"}
    assert world.json("scan", "--all-projects")["projects"] == 1


@posix_only
def test_posix_paths_keep_their_case(world):
    world.start().read("A.ts", "x").read("a.ts", "y")
    assert set(world.files()) == {"A.ts", "a.ts"}


@posix_only
def test_a_project_opened_through_a_link_is_the_same_project(world):
    link = world.folder / "elsewhere"
    link.symlink_to(world.project)
    world.agent("a1", CALLBACK, cwd=link)
    world.agent("a2", CALLBACK)

    assert world.ids() == world.ids(link) == ["a1", "a2"]
    assert world.statuses("a1") == {CALLBACK: "fresh"}


@pytest.mark.parametrize("place", ["shop/.claude/worktrees/x", "sibling"])
def test_a_read_in_a_worktree_is_checked_against_the_callers_checkout(world, place):
    world.commit()
    worktree = world.folder / place
    world.git("worktree", "add", worktree)
    (worktree / TOKENS).write_bytes(b"only on the branch\n")
    world.agent("a1", CALLBACK, TOKENS, cwd=worktree)

    assert world.statuses() == {CALLBACK: "fresh", TOKENS: "stale"}
    assert world.statuses(project=worktree) == {CALLBACK: "fresh", TOKENS: "fresh"}
    assert world.route_from(world.session(cwd=worktree), TOKENS)["stale_files"] == []

    world.git("worktree", "remove", "--force", worktree)
    assert world.statuses() == {CALLBACK: "fresh", TOKENS: "stale"}


@pytest.mark.parametrize("is_repository", [True, False])
def test_a_session_started_in_a_subfolder_belongs_to_the_project(world, is_repository):
    if is_repository:
        world.commit()
    world.agent("a1", "auth/callback.ts", cwd=world.project / "src")
    assert world.statuses() == {CALLBACK: "fresh"}


def test_a_nested_repository_and_a_namesake_are_other_projects(world):
    world.commit()
    for at, folder in enumerate([world.project / "vendor" / "lib", world.folder / "shop-two"]):
        shutil.copytree(world.project / "src", folder / "src")
        world.commit(cwd=folder)
        world.agent(f"a{at}", CALLBACK, cwd=folder)
    assert world.ids() == []


def test_the_home_folder_does_not_swallow_the_projects_below_it(world):
    (world.home / "app").mkdir()
    world.agent("a1", cwd=world.home / "app")
    assert world.ids(world.home) == []


def test_paths_outside_the_project_are_not_tracked(world):
    (world.folder / "outside.txt").write_text("x")
    world.agent("a1", "../outside.txt", CALLBACK)
    result = world.call("log_work", agent_id="a1", files_read=["../outside.txt"])

    assert result == {"agent_id": "a1", "outside_project": ["../outside.txt"]}
    assert list(world.files()) == [CALLBACK]
