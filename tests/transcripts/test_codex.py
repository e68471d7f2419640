import pytest

from tests.support.recorders import CodexRecorder, new_agent, new_session
from tests.support.world import CALLBACK, INVOICE, SESSION, SHOP, tick

REPORT = f"`callback` in {CALLBACK}:2 always redirects the user to the root path."


def verdicts(world, query="root path"):
    return [hit["status"] for hit in world.recall(query)]


def test_codex_saw_only_what_reached_the_model(world):
    long = world.write("long.py", "".join(f"v{n} = '{'x' * 40}'\n" for n in range(1050)))
    own = new_agent(world, CodexRecorder).shell(f"cat {CALLBACK}", SHOP[CALLBACK], shown="3 lines")
    own.shell("cat long.py", long.read_text(), shown=long.read_text()).say(REPORT)
    assert world.statuses(own.id) == {CALLBACK: "unverified", "long.py": "unverified"}
    assert verdicts(world) == ["unverified"]


def test_a_codex_fork_repeats_neither_its_parent_nor_its_encrypted_task(world):
    main = new_session(world, CodexRecorder).read(CALLBACK).say(REPORT)
    fork = main.spawn("unicorn", "sum up", main.records()).read(INVOICE).say("The total is zero.")
    assert world.statuses(fork.id) == {INVOICE: "fresh"}
    assert [hit["agent_id"] for hit in world.recall("root path")] == ["main"]
    assert b"unicorn" not in world.stored()


@pytest.mark.parametrize("is_subagent", [True, False])
def test_a_forks_finding_rests_on_what_its_parent_had_read_by_then(world, is_subagent):
    main = new_session(world, CodexRecorder)
    tick()
    main.prompt("Go.").read(SESSION)
    fork = main.spawn("Go.", "find", main.records()) if is_subagent else main.fork().prompt("Go.")
    fork.read(CALLBACK).say(REPORT)
    main.read(INVOICE)
    world.write(INVOICE, "export const total = 1;\n")
    assert verdicts(world) == ["current"]
    tick()
    world.write(SESSION, "export const maxAge = 1;\n")
    assert verdicts(world) == ["unverified"]


def test_a_codex_line_is_read_once_it_is_whole_and_a_broken_one_is_counted(world):
    own = new_agent(world, CodexRecorder).read(CALLBACK)
    before = own.path.read_bytes() + b"{broken\n"
    own.say(REPORT)
    rest = own.path.read_bytes()[len(before) - 8 :]
    own.path.write_bytes(before + rest[:40])
    assert (verdicts(world), world.json("scan")["damaged_lines"]) == ([], 1)
    own.path.write_bytes(before + rest)
    assert verdicts(world) == ["current"]


def test_rewinding_in_codex_unlearns_only_what_was_undone(world):
    main = new_session(world, CodexRecorder).read(CALLBACK).read(INVOICE).say(REPORT)
    size = main.size
    main.prompt("And?").read(SESSION).say(f"{SESSION}:1 sets the zebra age.")
    assert verdicts(world, "zebra") == ["current"]
    main = main.rewind(size).prompt("No.").say("Hm.")
    assert (verdicts(world), verdicts(world, "zebra")) == (["current"], [])
    main = main.rewind(main.size).prompt("No.").say("Well.")
    assert verdicts(world) == ["current"]
    main.prompt("And?").say(f"{INVOICE}:1 counts the giraffes.")
    assert (verdicts(world), verdicts(world, "giraffes")) == (["current"], ["current"])
    assert world.json("scan", "--again")["damaged_lines"] == 0
    assert world.json("findings")["total"] == 2


def test_a_rollout_whose_first_line_is_being_written_is_no_fault(world):
    main = new_session(world, CodexRecorder)
    main.path.write_bytes(main.path.read_bytes()[:4096])
    assert world.json("scan")["skipped"] == []
