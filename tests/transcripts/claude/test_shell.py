import pytest

LINES = [f"line {number}" for number in range(1, 61)]
SEEN = {"status": "fresh", "modified": False}
CHANGED = {"status": "unverified", "modified": True}


def shown(first, last):
    return "\n".join(LINES[first - 1 : last])


@pytest.mark.parametrize(
    ("command", "output", "expected"),
    [
        ("cd src && sed -n 1,40p a.py", shown(1, 40), {"src/a.py": SEEN | {"lines": "1-40"}}),
        ("cat a.py", shown(1, 60), {"a.py": SEEN}),
        ("head -20 a.py", shown(1, 20), {"a.py": SEEN | {"lines": "1-20"}}),
        ("tail -n +51 a.py", shown(51, 60), {"a.py": SEEN | {"lines": "51-60"}}),
        (
            "nl -ba a.py | sed -n '2,3p'",
            "     2\tline 2\n     3\tline 3",
            {"a.py": SEEN | {"lines": "2-3"}},
        ),
        ("tail -2 a.py", shown(59, 60), {"a.py": SEEN | {"status": "unverified"}}),
        ("cat a.py | grep x", "", {}),
        ("cat $FILE *.py", shown(1, 60), {}),
        ("cd $DIR && cat a.py", shown(1, 60), {}),
        ("cat a.py || true", shown(1, 60), {}),
        ("echo 'cat a.py'", "cat a.py", {}),
        ("python <<EOF\ncat a.py\nEOF", "", {}),
        ("cat 'a.py", "", {}),
        (f"cat > a.py <<EOF\n{shown(1, 60)}\nEOF", "", {"a.py": SEEN | {"modified": True}}),
        ("cat > a.py <<EOF\n$HOME\nEOF", "", {"a.py": CHANGED}),
        ("sed -i s/a/b/ a.py", "", {"a.py": CHANGED}),
        ("echo x >> a.py 2>/dev/null", "", {"a.py": CHANGED}),
    ],
)
def test_a_command_counts_for_what_it_surely_did(world, command, output, expected):
    for name in ("a.py", "src/a.py"):
        world.write(name, shown(1, 60) + "\n")
    agent = world.start()
    agent.result(agent.call("Bash", {"command": command}), output)
    assert world.files() == expected


def test_two_files_in_one_cat_are_both_read_but_neither_can_be_told_from_the_other(world):
    world.write("a.py", "a\n")
    world.write("b.py", "b\n")
    agent = world.start()
    agent.result(agent.call("Bash", {"command": "cat a.py b.py"}), "a\nb")
    assert world.statuses() == {"a.py": "unverified", "b.py": "unverified"}


def test_nothing_is_executed(world):
    agent = world.start()
    agent.result(agent.call("Bash", {"command": "cat $(touch ran) `touch ran` > ran"}), "")
    assert world.statuses() == {"ran": "deleted"}
    assert not (world.project / "ran").exists()
