import os
import shutil
import sys
import tempfile
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from subagent_reuse.store import scan as scanning
from subagent_reuse.store import scanner
from subagent_reuse.store.database import Database
from subagent_reuse.transcripts.claude.recorder import Recorder
from tests.support.world import CALLBACK, SESSION, TOKENS, World


def scan(world):
    """Return all that the index then knows, the damage that it counted, and the bytes to read."""
    totals = []

    def meter(total):
        totals.append(total)
        return lambda _: None

    def work(index):
        histories = scanning.scan(world.config(), index, meter=meter)
        store = histories[0].opened.store
        known = {agent.id: store.load(agent.id) for agent in store.with_role("agent")}
        said = {main.id: store.sections_of(main.id) for main in store.with_role("main")}
        known |= {key: sections for key, sections in said.items() if sections}
        return known, scanning.sum_up(histories, 0).damaged

    with closing(Database(str(world.data))) as database:
        return *database.attempt(work), totals[0]


def test_only_what_changed_is_read_again(world):
    agent = world.agent("a1", CALLBACK)
    world.agent("a2", SESSION)
    assert (scan(world)[2] > 0, scan(world)[2]) == (True, 0)
    agent.read(TOKENS)
    assert scan(world)[2] == agent.path.stat().st_size


def test_a_transcript_that_regrew_with_other_text_leaves_only_the_new_facts(world):
    world.agent("a1", CALLBACK, report="A zebra.").path.rename(old := world.folder / "old")
    path = world.agent("a1", SESSION, TOKENS, report="An okapi.").path
    new = path.read_bytes()
    path.write_bytes(old.read_bytes())
    world.call("log_work", agent_id="a1", notes="A note.")
    path.write_bytes(new)

    assert set(world.files()) == {SESSION, TOKENS}
    assert world.context()["notes"] == ["A note."]
    assert world.call("recall", query="zebra") == {"results": []}


def test_a_rewritten_session_loses_the_inline_agents_that_it_no_longer_holds(world):
    session = world.session()
    for prompt in ("A zebra", "An okapi, at greater length"):
        session.path.write_text("")
        Recorder(session.path, session.cwd, session.session, isSidechain=True).user(prompt)
        assert [agent["description"] for agent in world.call("list_agents")["agents"]] == [prompt]


def use_three_processes(monkeypatch):
    monkeypatch.setattr(scanning, "_BYTES_A_PROCESS", 1)
    monkeypatch.setattr(scanner, "_BATCH_JOBS", 1)
    monkeypatch.setattr(os, "cpu_count", lambda: 3)


def test_several_processes_give_the_same_index_as_one(world, monkeypatch):
    session = world.session()
    for at in range(12):
        world.agent(f"a{at}", CALLBACK, session=session).path.with_suffix(".meta.json").unlink()
    alone = scan(world)
    shutil.rmtree(world.data)
    use_three_processes(monkeypatch)
    assert scan(world) == alone


@pytest.mark.skipif(sys.platform != "linux", reason="the workers must inherit a patch")
def test_what_a_killed_worker_took_is_still_read(world, monkeypatch):
    for at in range(12):
        world.agent(f"a{at}", CALLBACK)
    use_three_processes(monkeypatch)
    parent, died = os.getpid(), world.folder / "died"

    def read(job, *more):
        if os.getpid() != parent and job.sources[0].agent_id == "a5":
            died.touch()
            os._exit(1)
        return scanner.read(job, *more)

    monkeypatch.setattr(scanning, "read", read)
    assert (len(scan(world)[0]), died.exists()) == (12, True)


def test_knowledge_outlives_its_transcript(world):
    world.agent("a1", CALLBACK, report=f"{CALLBACK} has a zebra.")
    before = world.context()
    shutil.rmtree(world.storage)
    assert world.context() == before
    assert world.route(CALLBACK)["agent_id"] == "a1"


def test_scanning_changes_neither_the_storage_nor_the_project(world):
    def state():
        paths = [*world.storage.rglob("*"), *world.project.rglob("*")]
        return {path: path.stat().st_ctime_ns for path in paths}

    world.agent("a1", CALLBACK)
    before = state()
    world.route(CALLBACK)
    assert state() == before


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(0, 3), st.floats(0, 1)), max_size=8))
def test_scanning_growing_files_at_any_cuts_ends_as_scanning_them_once(cuts):
    with tempfile.TemporaryDirectory() as folder:
        world = World(folder)
        session = world.session()
        agent = session.spawn("Täsk", "Nested layout").read(CALLBACK).say(f"About {CALLBACK}")
        with session.path.open("ab") as file:
            file.write(b"damage\n")
        session.collect(agent.edit(CALLBACK, "'/'", "next"), "Fixed.")
        session.read(SESSION).say("`maxAge` is 900.").edit(SESSION, "900", "60").read(TOKENS)
        session.say(f"`maxAge` is now 60.\n\n{TOKENS} refreshes.").user("Thanks.")
        agent.path.with_suffix(".meta.json").unlink()
        old = world.session(version="1.0.128")
        call = old.call("Task", {"prompt": "Inline", "description": "Inline layout"})
        Recorder(old.path, old.cwd, old.session, isSidechain=True).user("Inline").read(SESSION).say(
            "Seen."
        )
        old.result(call, "Seen.")
        paths = [session.path, agent.path, old.path, world.agent("w", prompt="Warmup").path]
        whole = [path.read_bytes() for path in paths]
        once = scan(world)[:2]
        assert len(once[0]) == 3

        shutil.rmtree(world.data)
        for path in paths:
            path.write_bytes(b"")
        for which, share in sorted(cuts, key=lambda cut: cut[1]):
            paths[which].write_bytes(whole[which][: int(share * len(whole[which]))])
            scan(world)
        for path, content in zip(paths, whole, strict=True):
            path.write_bytes(content)
        assert scan(world)[:2] == once


def test_reading_everything_again_keeps_what_came_from_a_deleted_part(world):
    first = world.agent("a1", CALLBACK, report=f"{CALLBACK} has a zebra.", age=900)
    world.agent("a1", SESSION, prompt="Go on.", report=f"{SESSION} has an okapi.")
    before = [world.recall(word) for word in ("zebra", "okapi")]
    first.path.unlink()
    for _ in range(2):
        world.run("scan", "--again")
        assert [world.recall(word) for word in ("zebra", "okapi")] == before
    assert set(world.files()) == {CALLBACK, SESSION}
    assert world.context()["task"] == "Look into it."


@pytest.mark.parametrize("in_git", [False, True])
def test_a_renamed_folder_keeps_its_agents_findings_and_notes(world, in_git):
    if in_git:
        world.commit()
    agent = world.agent("a1", CALLBACK, report=f"{CALLBACK} has a zebra.")
    world.note("An okapi.", SESSION)
    before = [world.recall(word) for word in ("zebra", "okapi")]
    world.project = world.project.rename(world.folder / "market")
    assert [world.recall(word) for word in ("zebra", "okapi")] == before
    assert world.json("scan", "--all-projects")["projects"] == 1

    agent.user("Go on.").say("A dingo.")
    (world.data / "index.db").unlink()
    assert [len(world.recall(word)) for word in ("zebra", "okapi", "dingo")] == [1, 1, 1]


def test_a_new_folder_does_not_inherit_from_a_deleted_one(world):
    world.agent("a1", CALLBACK)
    world.ids()
    shutil.rmtree(world.project)
    world.project = world.folder / "other"
    world.write(CALLBACK, "Something else.")
    assert world.ids() == []
