"""A data folder written by commit aeda0cb opens whole."""


def test_its_agents_notes_marks_and_briefings_are_all_there(world, released):
    assert world.json("agents", "--all") == released["agents"]
    for agent_id in ("manual", "kept"):
        assert world.context(agent_id) == released[agent_id]
    for field in ("summary", "learnings"):  # from a file that is left, and from a deleted one
        assert world.context("split")[field] == released["split"][field]
    gone = world.context("gone")
    assert (gone["notes"], gone["files"]) == (released["gone"]["notes"], released["gone"]["files"])
    assert "charges a fifth" in gone["summary"]
    [entry], [before] = world.json("briefings")["briefings"], released["briefings"]["briefings"]
    assert {field: entry[field] for field in before} == before
    assert world.call("recall", query="unicorn") == {"results": []}
