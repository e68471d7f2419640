"""A project is a repository, not a path."""

import shutil

import pytest

from tests.support.members import ZEBRA, Member
from tests.support.world import CALLBACK, SESSION, SHOP

KINDS = ["with a remote", "no remote", "no commits", "shallow", "cloned from a folder"]
OTHER = {CALLBACK: "def other():\n    pass\n", SESSION: "LIMIT = 3\n"}


def make(member, kind, name, files=SHOP):
    """Put a new repository at the project's path."""
    shutil.rmtree(member.project, ignore_errors=True)
    for path, text in (files | {"README.md": name}).items():
        member.write(path, text)
    member.git("init")
    member.git("add", ".")
    if kind != "no commits":
        member.git("commit", "-m", name)
    if kind in ("shallow", "cloned from a folder"):
        member.git("commit", "--allow-empty", "-m", "More")
        source = member.project.rename(member.folder / f"{name}.origin")
        depth = ["--depth=1"] * (kind == "shallow")
        member.git("clone", *depth, source.as_uri(), member.project, cwd=member.folder)
    if kind == "with a remote":
        member.git("remote", "add", "origin", f"https://example.invalid/{name}.git")


def swap(member, out, back=""):
    member.project.rename(member.folder / out)
    if back:
        (member.folder / back).rename(member.project)


def work(member, animal):
    member.agent(animal, CALLBACK, report=f"{CALLBACK} has a {animal}.")
    member.note(f"Mind the {animal}.", CALLBACK)


def animals(member):
    """Return those that show in any way, having checked that they show in every way."""
    ways = [member.ids(), member.known(), member.briefing(f"Change {CALLBACK}.")]
    ways.append(member.export().read_text())
    [found] = {tuple(name for name in ("gnu", "yak") if name in str(way)) for way in ways}
    return found


@pytest.fixture
def user(world):
    return Member(world.folder / "user")


@pytest.mark.parametrize("kind", KINDS)
def test_two_repositories_in_turn_at_one_path_stay_apart_even_with_the_same_files(user, kind):
    make(user, kind, "one")
    work(user, "gnu")
    swap(user, "one")
    make(user, kind, "two")
    assert animals(user) == ()
    work(user, "yak")
    assert animals(user) == ("yak",)
    swap(user, "two", "one")
    assert animals(user) == ("gnu",)
    user.run("scan", "--again", "--all-projects")
    assert animals(user) == ("gnu",)


@pytest.mark.parametrize("fault", ["none", "deleted", "damaged"])
def test_transcripts_that_no_scan_has_placed_go_by_their_files(user, fault):
    make(user, "no remote", "one")
    user.note("Mind the gnu.", CALLBACK)
    user.agent("gnu", CALLBACK, report=f"{CALLBACK} has a gnu.")
    swap(user, "one")
    make(user, "no remote", "two", OTHER)
    work(user, "yak")
    if fault != "none":
        user.suffer(fault)
    assert animals(user) == ("yak",)
    swap(user, "two", "one")
    assert animals(user) == ("gnu",)


def test_or_by_the_repository_in_which_the_hook_saw_their_session(user):
    make(user, "no remote", "one")
    session = user.session()
    user.hook(user.launch("A task.", session))
    user.agent("gnu", CALLBACK, session=session)
    swap(user, "one")
    make(user, "no remote", "two")
    assert user.ids() == []
    swap(user, "two", "one")
    assert user.ids() == ["gnu"]


def test_another_repositorys_history_from_before_the_first_scan_is_not_exported(user):
    user.agent("gnu", CALLBACK, report=f"{CALLBACK} has a gnu.")
    make(user, "no remote", "two", OTHER)
    user.agent("yak", SESSION, report=f"{SESSION} has a yak.")
    user.write(SESSION, "rewritten\n")
    user.commit()
    text = user.export().read_text()
    assert ("gnu" in text, "yak" in text) == (False, True)


@pytest.mark.parametrize("kind", [*KINDS, "no repository"])
def test_a_project_that_is_moved_keeps_all_and_its_successor_gets_nothing(user, kind):
    make(user, kind, "one")
    if kind == "no repository":
        shutil.rmtree(user.project / ".git")
    work(user, "gnu")
    known, first = user.known(), user.project
    (user.folder / "deep").mkdir()
    user.project = moved = first.rename(user.folder / "deep" / "renamed")
    assert (user.ids(), user.known()) == (["gnu"], known)

    user.project = first
    make(user, "no remote", "two", OTHER)
    work(user, "yak")
    assert animals(user) == ("yak",)
    shutil.rmtree(first)
    user.project = moved
    user.lose_index()
    assert (user.ids(), user.known()) == (["gnu"], known)


@pytest.mark.parametrize(
    "change",
    ["cloned again", "shallow", "elsewhere", "new remote", "reflog expired", "history rewritten"],
)
def test_a_repository_stays_itself(user, change):
    make(user, "cloned from a folder", "one")
    work(user, "gnu")
    source = (user.folder / "one.origin").as_uri()
    if change == "new remote":
        user.git("remote", "set-url", "origin", "git@example.invalid:new/name.git")
    elif change == "reflog expired":
        user.git("remote", "remove", "origin")
        user.ids()
        user.git("reflog", "expire", "--expire=now", "--all")
    elif change == "history rewritten":
        user.git("checkout", "--orphan", "fresh")
        user.git("commit", "-m", "Squashed")
    else:
        shutil.rmtree(user.project)
        user.project = user.folder / "elsewhere" if change == "elsewhere" else user.project
        depth = ["--depth=1"] * (change == "shallow")
        user.git("clone", *depth, source, user.project, cwd=user.folder)
    assert animals(user) == ("gnu",)


@pytest.mark.parametrize("kind", ["no repository", "no commits"])
def test_a_project_keeps_all_when_it_gets_its_first_commit_and_a_remote(user, kind):
    make(user, "no commits", "one")
    if kind == "no repository":
        shutil.rmtree(user.project / ".git")
    work(user, "gnu")
    user.commit()
    user.git("remote", "add", "origin", "https://example.invalid/one.git")
    assert animals(user) == ("gnu",)


def test_a_second_clone_is_a_project_of_its_own(user):
    make(user, "cloned from a folder", "one")
    work(user, "gnu")
    user.git("clone", (user.folder / "one.origin").as_uri(), user.folder / "second")
    assert (user.ids(user.folder / "second"), user.ids()) == ([], ["gnu"])


@pytest.mark.parametrize("has_pointer", [True, False])
def test_a_bare_repository_and_the_worktrees_beside_it_are_one_project(user, has_pointer):
    hub = user.folder / "hub"
    user.git("clone", "--bare", user.project, hub / ".bare")
    if has_pointer:
        (hub / ".git").write_text("gitdir: ./.bare\n")
    for name in ("one", "two"):
        user.git("--git-dir", hub / ".bare", "worktree", "add", hub / name)
    user.agent("gnu", f"one/{CALLBACK}", cwd=hub, report=f"{CALLBACK} has a gnu.")
    user.agent("yak", CALLBACK, cwd=hub / "one", report=f"{CALLBACK} has a yak.")
    for user.project in (hub, hub / "one", hub / "two"):
        assert user.ids() == ["gnu", "yak"]
        assert [status for _, status, _ in user.known()] == ["current"] * 2
        assert len(user.export().read_bytes().splitlines()) == 2
    assert user.json("scan", "--all-projects")["projects"] == 1


def test_consent_and_what_is_synced_belong_to_the_repository(team, a, b):
    b.note("Mind the okapi.", SESSION)
    b.sync()
    a.sync(auto=True)
    swap(a, "one")
    make(a, "no remote", "two")
    work(a, "yak")
    a.sync_in_background()
    assert (len(team.rows()), "okapi" in str(a.known())) == (2, False)
    a.repository = "two"
    assert "First sync of two" in a.run("sync").stderr
    assert ZEBRA not in str([row for row in team.rows("repository, body") if row[0] == "two"])

    a.project, a.repository = (a.folder / "one").rename(a.folder / "moved"), "shop"
    a.note("Moved.", SESSION)
    a.sync_in_background()
    b.sync()
    assert [text for *_, text in b.known()] == ["Moved.", ZEBRA, "Mind the okapi."]
