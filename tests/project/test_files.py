import os
import tempfile
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from subagent_reuse import limits
from subagent_reuse.project import hashing, merkle
from subagent_reuse.project.checkout import Checkout
from tests.support.world import CALLBACK, SESSION, World, posix_only

TEXT = "".join(f"line {number}\n" for number in range(1, 21))


@pytest.mark.parametrize(
    ("after", "lines"),
    [
        (TEXT.replace("line 5\n", "five\n"), "5"),
        ("new\n" + TEXT.replace("line 10\n", "ten\n"), "1,11"),
        (TEXT + "more\nmore\n", "21-22"),
        (TEXT.replace("line 5\nline 6\n", ""), "5"),
    ],
)
def test_changed_lines_are_todays(world, after, lines):
    world.start().read("a.txt", TEXT)
    world.write("a.txt", after)
    assert world.files() == {
        "a.txt": {"status": "stale", "modified": False, "changed_lines": lines}
    }


def test_a_partial_view_is_fresh_while_its_lines_keep_their_numbers(world):
    world.start().read("a.txt", TEXT, 3, 2).read("a.txt", TEXT, 10, 3)
    world.write("a.txt", TEXT.replace("line 7", "seven") + "more\n")
    assert world.files() == {"a.txt": {"status": "fresh", "modified": False, "lines": "3-4,10-12"}}
    world.write("a.txt", TEXT.replace("line 7\n", ""))
    assert world.files()["a.txt"]["changed_lines"] == "10-12"


def test_partial_reads_that_cover_the_file_are_a_whole_view(world):
    world.start().read("a.txt", TEXT, 1, 10).read("a.txt", TEXT, 11)
    world.write("a.txt", TEXT)
    assert world.files() == {"a.txt": {"status": "fresh", "modified": False}}


def test_utf16_is_decoded_as_the_client_does(world):
    world.start().read("a.txt", TEXT)
    world.write("a.txt", TEXT.encode("utf-16"))
    assert world.statuses() == {"a.txt": "fresh"}


def test_a_rewrite_with_the_same_size_and_time_is_stale_despite_the_cache(world):
    path = world.write("a.txt", "one\n")
    before = path.stat()
    time.sleep(2.1)  # Only a file that has settled is cached.
    view = Checkout(str(world.project)).declare("a.txt", 0, modified=False).view
    assert Checkout(str(world.project)).status("a.txt", view) == "fresh"

    path.write_bytes(b"two\n")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert Checkout(str(world.project)).status("a.txt", view) == "stale"


def make_huge(path, _):
    with path.open("wb") as file:
        file.truncate(300 * limits.PROJECT_FILE_BYTES)


@posix_only
@pytest.mark.parametrize(
    ("replace", "status"),
    [
        (lambda path, _: os.mkfifo(path), "stale"),
        (lambda path, _: path.symlink_to("/dev/zero"), "stale"),
        (lambda path, same: path.symlink_to(same), "stale"),
        (lambda path, _: path.symlink_to(path), "deleted"),
        (lambda path, _: path.mkdir(), "deleted"),
        (make_huge, "unverified"),
    ],
)
def test_a_path_that_is_no_longer_an_ordinary_project_file_is_not_fresh(world, replace, status):
    world.agent("a1", CALLBACK)
    path = world.project / CALLBACK
    replace(path, path.rename(world.folder / "same.ts"))
    assert world.statuses() == {CALLBACK: status}


@posix_only
def test_a_folder_that_became_a_link_out_of_the_project_is_not_followed(world):
    world.agent("a1", CALLBACK)
    (world.project / "src").symlink_to((world.project / "src").rename(world.folder / "moved"))
    assert world.files() == {CALLBACK: {"status": "stale", "modified": False}}


def test_a_declaration_never_replaces_a_view_from_a_transcript(world):
    world.agent("a1", CALLBACK)
    world.write(CALLBACK, "changed\n")
    world.call("log_work", agent_id="a1", files_read=[CALLBACK], files_modified=[SESSION])
    assert world.statuses()[CALLBACK] == "stale"
    assert world.files()[SESSION] == {"status": "fresh", "modified": True, "declared": True}


def test_the_merkle_root_depends_on_every_leaf_but_not_on_their_order():
    leaves = {name: hashing.digest([[name]]) for name in "abcde"}
    assert merkle.root(leaves.items()) == merkle.root(reversed(leaves.items()))
    changed = [leaves | {name: b"other"} for name in "abcdef"]
    assert len({merkle.root(one.items()) for one in [leaves, *changed]}) == 7


LINE = st.sampled_from(["", "a", "b", " a ", "1\tx", "  2→y", "é\u2028"])
CONTENT = st.lists(LINE, min_size=1, max_size=8)
NUMBER = st.integers(1, 8)
STEP = st.one_of(
    st.tuples(st.just("read"), st.just(1), st.just(0)),
    st.tuples(st.just("read"), NUMBER, st.integers(0, 4)),
    st.tuples(st.just("edit"), NUMBER, st.integers(1, 3)),
    st.tuples(st.sampled_from(["write", "outside"]), CONTENT, st.none()),
    st.tuples(st.just("outside line"), NUMBER, LINE),
)


class Belief:
    """An independent model of an agent: the text that it believes each line number to hold."""

    def __init__(self):
        self.lines, self.length = {}, None

    def see(self, lines, first, limit):
        shown = lines[first - 1 :][: limit or None]
        if not limit or len(shown) < limit:
            self.length = len(lines)
            self.lines = {n: line for n, line in self.lines.items() if n < first}
        elif self.length is not None and first + limit - 1 > self.length:
            self.length = None
        self.lines |= dict(enumerate(shown, first))

    def edit(self, old, new):
        found = [number for number, line in self.lines.items() if line == old]
        if not found:
            return self.__init__()
        gain = len(new) - 1
        self.lines = {n + gain * (n > found[0]): line for n, line in self.lines.items()}
        self.lines |= dict(enumerate(new, found[0]))
        self.length = self.length and self.length + gain
        return None

    def holds(self, lines):
        return bool(self.lines) and all(
            lines[n - 1 : n] == [line] for n, line in self.lines.items()
        )

    def is_whole(self):
        return self.length == len(self.lines)


@settings(max_examples=250)
@given(CONTENT, st.lists(STEP, min_size=1, max_size=8), st.sampled_from(["\n", "\r\n"]))
def test_a_file_is_never_fresh_when_the_view_differs_and_always_when_a_whole_view_equals_it(
    lines, steps, newline
):
    with tempfile.TemporaryDirectory() as folder:
        world, belief = World(folder), Belief()
        agent = world.start()
        lines = [*lines, "<0>"]  # Lines in brackets are unique, and so can be edited.
        for at, (action, first, second) in enumerate(steps, 1):
            unique = [line for line in lines if line.startswith("<")]
            if action == "read" and first <= len(lines):
                agent.read("a.txt", "\n".join(lines), first, second)
                belief.see(lines, first, second)
            elif action == "edit" and unique:
                old, new = unique[first % len(unique)], [f"<{at}.{n}>" for n in range(second)]
                given = {"file_path": "a.txt", "old_string": old, "new_string": "\n".join(new)}
                agent.result(agent.call("Edit", given), "Updated.")
                lines[lines.index(old) : lines.index(old) + 1] = new
                belief.edit(old, new)
            elif action in ("write", "outside"):
                lines = [f"<{at}>", *first]
            elif action == "outside line":
                lines[first - 1 : first] = [second]
            if action == "write":
                agent.result(
                    agent.call("Write", {"file_path": "a.txt", "content": "\n".join(lines)}), "Ok."
                )
                belief.see(lines, 1, 0)
        world.write("a.txt", newline.join(lines))

        is_fresh = world.statuses().get("a.txt") == "fresh"
        if belief.is_whole():
            assert is_fresh == (belief.holds(lines) and belief.length == len(lines))
        else:
            assert belief.holds(lines) or not is_fresh
