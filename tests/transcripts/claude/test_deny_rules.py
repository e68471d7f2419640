import json
import os

import pytest

from subagent_reuse import config
from subagent_reuse.transcripts.claude import deny_rules
from subagent_reuse.transcripts.claude.flags import Launch
from subagent_reuse.transcripts.claude.settings import Scopes
from tests.support.claude import results
from tests.support.world import posix_only


def judge(world, *arguments, folder=None):
    launch = Launch(arguments, str(world.project))
    folders = [str(folder or world.project)]
    scopes = Scopes(config.load(), folders, os.environ, launch=launch, managed=[])
    rules = deny_rules.of(scopes)
    return None if scopes.unreadable else lambda path: not deny_rules.denies(rules, path)


def deny(world, *rules, verb="deny"):
    world.write(".claude/settings.json", json.dumps({"permissions": {verb: rules}}))


@pytest.mark.parametrize(
    ("pattern", "covered", "free"),
    [
        ("./keys.py", "keys.py", "monkeys.py"),
        ("keys.py", "a/b/keys.py", "keys.pyi"),
        ("KEYS.py", "Keys.PY", "key.py"),
        ("*.key.ts", "a/b.key.ts", "a/key.ts"),
        ("vault", "a/vault/b/c.py", "vaults/c.py"),
        ("vault/", "vault/c.py", "a/c.py"),
        ("vault/**", "a/vault/b/c.py", "a/c.py"),
        ("/src/*.py", "src/a.py", "lib/src/a.py"),
        ("src/**/k?.py", "src/k1.py", "src/a/k12.py"),
        ("**/gen/*.[ch]", "a/gen/b.c", "a/gen/b.go"),
        ("src/[^a].py", "src/b.py", "lib/b.py"),
        ("src/*.{ts,js}", "src/a.js", "lib/a.js"),
        ("app/(shop)/[id]/*", "app/(shop)/[id]/page.tsx", "app/(shop)/page.tsx"),
        (r"app/\(shop\)/**", "app/(shop)/page.tsx", "app/page.tsx"),
        (r".\src\keys.py", "src/keys.py", "src/a.py"),
        ("caf\u00e9.py", "cafe\u0301.py", "cafe.py"),
        ("src/keys.py", ".claude/worktrees/agent-1/src/keys.py", "lib/keys.py"),
        ("../other/**", "../other/a.py", "other/a.py"),
        ("~/notes/*.py", "../home/notes/a.py", "notes/a.py"),
        ("/PROJECT/src/**", "src/a.py", "lib/a.py"),
        ("PROJECT/src/**", "src/a.py", "lib/a.py"),
        ("//**/keys.py", "../keys.py", "a.py"),
    ],
)
def test_a_rule_covers_what_it_names_and_no_more(world, pattern, covered, free):
    deny(world, f"Read({pattern.replace('PROJECT', world.project.as_posix())})")
    allows = judge(world)
    assert [allows(str(world.project / name)) for name in (covered, free)] == [False, True]


@pytest.mark.parametrize("rule", ["Read", "Read(*)", "Read()", "Read(**)", "*", "Read(//**)"])
def test_a_rule_for_the_whole_tool_covers_everything(world, rule):
    deny(world, rule)
    assert not judge(world)(str(world.folder / "a.py"))


def test_other_tools_and_allow_rules_cover_nothing(world):
    rules = {"deny": ["Edit(a.py)", "Bash", "ReadMcpResource", 7], "allow": ["Read(a.py)"]}
    world.write(".claude/settings.json", json.dumps({"permissions": rules}))
    assert judge(world)(str(world.project / "a.py"))


def test_a_negation_lifts_nothing(world):
    deny(world, "Read(*.py)", "Read(!a.py)")
    assert not judge(world)(str(world.project / "a.py"))


def test_a_users_rule_starts_from_its_own_folder_or_the_project(world):
    world.settings.parent.mkdir()
    world.settings.write_text(json.dumps({"permissions": {"deny": ["Read(/a.py)"]}}))
    folders = (world.settings.parent, world.project, world.home)
    assert [judge(world)(str(folder / "a.py")) for folder in folders] == [False, False, True]


@posix_only
@pytest.mark.parametrize("pattern", ["door/**", "./door/keys.py", "vault/**", "alias.py"])
def test_a_link_is_covered_by_either_name(world, pattern):
    world.write("vault/keys.py", "")
    (world.project / "door").symlink_to("vault")
    (world.project / "alias.py").symlink_to("door/keys.py")
    deny(world, f"Read({pattern})")
    names = ("vault/keys.py", "door/keys.py", "alias.py", "a.py")
    assert [name for name in names if judge(world)(str(world.project / name))] == ["a.py"]


@pytest.mark.parametrize("pattern", ["//c/Shop/vault/**", r"C:\Shop\vault\*", "//C:/shop/vault"])
def test_windows_spellings_are_one(world, pattern):
    deny(world, f"Read({pattern})")
    names = (r"c:\shop\Vault\a.py", "C:/Shop/vault/a.py", r"\\?\C:\Shop\vault\a.py", r"C:\Shop\a")
    assert [judge(world)(name) for name in names] == [False, False, False, True]


def test_ignore_patterns_of_older_clients_count(world):
    world.write(".claude/settings.json", json.dumps({"ignorePatterns": ["a.py"]}))
    state = {"projects": {str(world.project): {"ignorePatterns": ["b.py"]}}}
    (world.home / ".claude.json").write_text(json.dumps(state))
    assert [judge(world)(str(world.project / f"{n}.py")) for n in "abc"] == [False, False, True]


def test_tools_disallowed_on_the_command_line_count(world):
    allows = judge(
        world, "--disallowedTools", "Bash(git *),Read(a.py)", "Read(b c.py)", "-p", "Read"
    )
    names = ("a.py", "b c.py", "c.py")
    assert [allows(str(world.project / name)) for name in names] == [False, False, True]


def test_nothing_is_judged_while_a_scope_is_unreadable(world):
    world.write(".claude/settings.local.json", "{")
    assert judge(world) is None


@posix_only
def test_whatever_the_real_client_refuses_to_read_is_covered(world, claude):
    forms = {
        "./a.py": ["a.py", "deep/a.py"],
        "b.py": ["b.py", "deep/b.py", "deep/B.PY"],
        "/c/*.py": ["c/x.py", "deep/c/x.py"],
        "d/**": ["d/e/x.py", "deep/d/x.py"],
        "./e/**": ["deep/e/x.py"],
        "f/g/**": ["f/g/x.py", "deep/f/g/x.py"],
        f"/{world.project}/h": ["h/x.py"],
        "~/../shop/i.py": ["i.py"],
        "j/[id]/*": ["j/[id]/x.py", "j/i/x.py"],
        "k/": ["deep/k/x.py"],
    }
    names = [name for group in forms.values() for name in group] + ["free.py"]
    for name in names:
        world.write(name, f"<{name}>\n")
    (world.project / "link.py").symlink_to("a.py")
    deny(world, *(f"Read({form})" for form in forms))

    model = claude.play({"MAIN": [claude.read(name) for name in [*names, "link.py"]]})

    said = results(model.requests["MAIN"][-1], "Read")
    refused = {
        name for name, text in zip([*names, "link.py"], said, strict=True) if "denied" in text
    }
    covered = {name for name in [*names, "link.py"] if not judge(world)(str(world.project / name))}
    assert {"a.py", "deep/b.py", "c/x.py", "h/x.py"} <= refused <= covered
    assert "free.py" not in covered
