"""Names that differ only in case or in Unicode form."""

import os
import unicodedata

import pytest

from subagent_reuse.team.cleaning import Cleaner
from tests.support.world import CALLBACK, posix_only, rewrite

COMPOSED, DECOMPOSED = (unicodedata.normalize(form, "café-über") for form in ("NFC", "NFD"))
both_ways = pytest.mark.parametrize(
    ("listed", "written"), [(COMPOSED, DECOMPOSED), (DECOMPOSED, COMPOSED)], ids=["NFC", "NFD"]
)
pytestmark = posix_only


def rename(world, name):
    world.project = world.project.rename(world.folder / name)


@pytest.fixture
def disk_ignores_case(world, monkeypatch):
    """Make the calls that take a path find it as macOS would."""
    listdir, top = os.listdir, f"{world.folder}/"

    def found(path):
        if not (isinstance(path, str | os.PathLike) and str(path).startswith(top)):
            return path
        if str(path).startswith(str(world.home)):
            return path
        here = str(world.folder)
        for name in str(path).removeprefix(top).split("/"):
            try:
                names = {one.lower(): one for one in listdir(here)}
            except OSError:
                names = {}
            here += "/" + names.get(name.lower(), name)
        return here

    def lenient(real):
        return lambda path, *more, **options: real(found(path), *more, **options)

    for name in ("stat", "lstat", "listdir", "scandir", "open"):
        monkeypatch.setattr(os, name, lenient(getattr(os, name)))


@both_ways
@pytest.mark.parametrize("storage_is_as_listed", [False, True])
@pytest.mark.parametrize("is_repository", [False, True])
def test_a_folder_in_the_other_form_is_the_same_project(
    world, listed, written, storage_is_as_listed, is_repository
):
    rename(world, listed if storage_is_as_listed else written)
    if is_repository:
        world.commit()
    session = world.session()
    world.agent("a1", CALLBACK, session=session, report=f"{CALLBACK}:2 redirects to a zebra.")
    for path in world.storage.rglob("*.jsonl"):
        rewrite(path, lambda line: line.update(cwd=line["cwd"].replace(listed, written)))
    rename(world, listed)

    assert world.ids() == world.ids(world.folder / written) == ["a1"]
    assert world.statuses() == {CALLBACK: "fresh"}
    assert world.recall("zebra")[0]["status"] == "current"
    assert world.route_from(session, CALLBACK)["via"] == "resume"
    assert world.json("scan", "--all-projects")["projects"] == 1


@both_ways
def test_a_file_in_the_other_form_is_the_same_file(world, listed, written):
    there, said = (f"{name}/{name}.py" for name in (listed, written))
    world.write(there, "rate = 1\n")
    world.start().read(said, "rate = 1\n").say(f"`{said}` sets a zebra's rate.")

    assert world.statuses() == {there: "fresh"}
    assert world.recall("zebra")[0]["status"] == "current"
    assert "sets a zebra" in world.briefing(f"Change the zebra's rate in `{there}`")
    for path in (there, said, f"{listed}.py", f"{written}.py"):
        assert world.route(path)["agent_id"] == "a1"
    world.write(there, "rate = 2\n")
    assert world.statuses() == {there: "stale"}


@pytest.mark.parametrize("names", [(COMPOSED, DECOMPOSED), ("Cart", "cart")])
def test_what_is_two_on_this_disk_stays_two(world, names):
    (world.folder / names[0]).mkdir()
    if (world.folder / names[1]).exists():
        pytest.skip("this disk cannot hold both")
    (world.folder / names[1]).mkdir()
    for at, name in enumerate(names):
        world.agent(f"a{at}", cwd=world.folder / name)
        world.write(f"{name}.py", f"number = {at}\n")
    world.agent("both", *(f"{name}.py" for name in names))

    assert [world.ids(world.folder / name) for name in names] == [["a0"], ["a1"]]
    assert world.statuses("both") == {f"{name}.py": "fresh" for name in names}


def test_another_case_is_another_project_where_the_disk_minds_it(world):
    if (world.folder / "Shop").exists():
        pytest.skip("this disk ignores case")
    world.agent("a1", cwd=world.folder / "Shop")
    assert world.ids() == []


def test_another_case_is_the_same_project_where_the_disk_ignores_it(world, disk_ignores_case):
    world.agent("a1", CALLBACK)
    world.start("a2", cwd=world.folder / "Shop").read(
        CALLBACK, (world.project / CALLBACK).read_text()
    )

    assert world.ids() == world.ids(world.folder / "SHOP") == ["a1", "a2"]
    assert world.statuses("a2") == {CALLBACK: "fresh"}


@both_ways
def test_a_shared_path_in_the_other_form_becomes_relative(listed, written):
    assert Cleaner([f"/home/ann/{listed}"]).clean(f"See /home/ann/{written}/a.py.") == "See a.py."
