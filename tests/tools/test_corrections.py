import pytest

from subagent_reuse.errors import ReuseError
from tests.support.world import CALLBACK, SESSION

WRONG = f"{SESSION} keeps a zebra for a day."


@pytest.fixture
def wrong(world):
    world.agent(
        "a1", SESSION, CALLBACK, report=f"## Auth\n\n- {WRONG}\n## Other\n{CALLBACK} has an okapi."
    )
    return world.recall("zebra")[0]["finding_id"]


def everywhere(world):
    told = (world.context(), world.recall("okapi"), world.recall("zebra"), world.json("findings"))
    return f"{told} {world.briefing(f'Work on {SESSION} and {CALLBACK}.')}"


def test_an_id_survives_a_longer_transcript_and_a_new_index(world, wrong):
    world.agent("a0", report="Earlier.", age=900)
    world.agent("a1", prompt="Go on.", report="Later.")
    (world.data / "index.db").unlink()
    assert world.recall("zebra")[0]["finding_id"] == wrong


def test_a_retraction_holds_everywhere_and_in_a_new_index_until_it_is_undone(world, wrong):
    assert world.call("log_work", agent_id="a1", replaces=wrong)["retracted"] == wrong
    (world.data / "index.db").unlink()
    assert ("for a day" in everywhere(world), "okapi" in everywhere(world)) == (False, True)
    assert world.json("findings", "--all")["counts"] == {"current": 1, "retracted": 1}
    assert world.run("retract", wrong[:8], "--undo").stdout.startswith(f"Brought back {wrong}")
    assert world.recall("zebra")[0]["finding_id"] == wrong


def test_a_retraction_covers_an_earlier_echo_of_the_same_words(world, wrong):
    world.agent("a2", SESSION, report=f"## Auth\n\n- {WRONG}")
    world.run("retract", wrong)
    assert world.recall("zebra") == []


def test_a_correction_takes_its_place_and_rests_on_its_files_as_they_are_now(world, wrong):
    world.write(SESSION, "export const maxAge = 60;\n")
    made = world.call("log_work", agent_id="a1", notes="The zebra has a minute.", replaces=wrong)
    [hit] = world.recall("zebra")
    assert (hit["finding_id"], hit["status"]) == (made["finding_id"], "current")
    assert "for a day" not in everywhere(world)
    world.write(SESSION, "export const maxAge = 900;\n")
    assert world.recall("zebra")[0]["status"] == "stale"


@pytest.mark.parametrize(
    ("read", "verdicts"), [([SESSION], ["current", "stale"]), ([], ["stale", "current"])]
)
def test_a_logged_note_rests_on_the_files_declared_or_else_as_its_agent_saw_them(
    world, read, verdicts
):
    world.agent("a1", SESSION)
    before = (world.project / SESSION).read_text()
    world.write(SESSION, "export const maxAge = 60;\n")
    world.call("log_work", agent_id="a1", notes=f"{SESSION} has a gnu.", files_read=read)
    first = world.recall("gnu")[0]["status"]
    world.write(SESSION, before)
    assert [first, world.recall("gnu")[0]["status"]] == verdicts


def test_a_persons_note_is_listed_briefed_and_checked(world):
    assert world.run("note", "Sessions must stay short.", "-f", SESSION).stdout.startswith("Noted")
    [listed] = world.json("findings", SESSION)["findings"]
    assert (listed["source"], listed["status"]) == ("the user's notes", "current")
    assert world.json("findings", CALLBACK)["total"] == 0
    assert world.ids() == []
    assert "must stay short" in world.run("brief", f"Change {SESSION}").stdout
    world.write(SESSION, "changed\n")
    assert "stale" in world.run("findings", "src").stdout
    assert "must stay short" not in world.run("brief", f"Change {SESSION}").stdout


@pytest.mark.parametrize(
    ("correct", "message"),
    [
        (lambda w: w.call("log_work", agent_id="a1", replaces="f000"), "Unknown finding_id"),
        (lambda w: w.retract("%"), "Unknown finding_id '%'"),
        (lambda w: w.retract("f"), "too short"),
        (lambda w: w.note("x", "no.py"), "no.py is not a file"),
    ],
)
@pytest.mark.usefixtures("wrong")
def test_a_bad_correction_is_refused_and_stores_nothing(world, correct, message):
    with pytest.raises(ReuseError, match=message):
        correct(world)
    assert not (world.data / "additions.jsonl").exists()


def test_a_finding_cannot_have_two_corrections(world, wrong):
    first = world.note("The zebra has a minute.", replaces=wrong)["finding_id"]
    with pytest.raises(ReuseError, match=f"replaced by {first}"):
        world.note("The zebra has an hour.", replaces=wrong)
    assert [hit["finding_id"] for hit in world.recall("zebra")] == [first]


def test_retracting_a_table_withdraws_all_its_rows(world):
    rows = "".join(f"| zebra {n} | {'stripes ' * 20} |\n" for n in range(30))
    world.agent("a1", SESSION, report=f"## Herd\n\n| Name | Look |\n|---|---|\n{rows}")
    [table] = world.recall("zebra")
    assert world.json("show", table["finding_id"])["text"].endswith(rows.strip())
    world.retract(table["finding_id"])
    assert (world.recall("zebra"), world.findings()) == ([], [])
    assert world.json("show", table["finding_id"])["status"] == "retracted"
