import os
import shutil
import tempfile
from contextlib import closing

from hypothesis import given, settings
from hypothesis import strategies as st

from subagent_reuse.clients.claude.recorder import Recorder
from subagent_reuse.service import helpers, scans
from subagent_reuse.store.database import Database
from subagent_reuse.store.runs import Store
from tests.support.world import CALLBACK, SESSION, TOKENS, World


def scan(world):
    """Return all that the index then knows, the damage that it counted, and the bytes to read."""
    totals = []

    def meter(total):
        totals.append(total)
        return lambda _: None

    def work(connection):
        summary = scans.scan_and_sum_up(world.config(), connection, all_projects=False, meter=meter)
        stores = [Store(connection, key) for key in Store.projects(connection)]
        return {
            a.id: store.knowledge(a) for store in stores for a in store.everyone()
        }, summary.damaged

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


def test_helper_processes_give_the_same_index_as_one_process(world, monkeypatch):
    session = world.session()
    for at in range(12):
        world.agent(f"a{at}", CALLBACK, session=session).path.with_suffix(".meta.json").unlink()
    alone = scan(world)
    shutil.rmtree(world.data)
    monkeypatch.setattr(helpers, "_BYTES_A_PROCESS", 1)
    monkeypatch.setattr(os, "cpu_count", lambda: 3)
    with closing(Database(str(world.data))) as database:
        work = database.attempt(lambda c: scans.history(world.config(), c, all_projects=False))
        assert database.attempt(
            lambda c: helpers.scan_together(c, str(world.data), work, [].append)
        )
    assert scan(world) == (*alone[:2], 0)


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
        assert len(once[0]) == 2

        shutil.rmtree(world.data)
        for path in paths:
            path.write_bytes(b"")
        for which, share in sorted(cuts, key=lambda cut: cut[1]):
            paths[which].write_bytes(whole[which][: int(share * len(whole[which]))])
            scan(world)
        for path, content in zip(paths, whole, strict=True):
            path.write_bytes(content)
        assert scan(world)[:2] == once
