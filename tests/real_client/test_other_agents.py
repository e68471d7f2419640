"""What a subagent of OpenCode or Codex found reaches later ones, and Claude Code's."""

import pytest

from tests.support.claude import everything_said
from tests.support.others import Codex, Full, OpenCode
from tests.support.world import CALLBACK, SESSION, TOKENS

FACT = "always redirects to the root path"
REPORT = f"`callback` in {CALLBACK}:2 {FACT}, whatever page the user came from."
QUESTION = f"Where does the callback in {CALLBACK} redirect the user?"
SETTINGS = {
    OpenCode: {
        ".config/opencode/opencode.jsonc": (
            '{\n\t"$schema": "https://opencode.ai/config.json", // mine\n'
            '\t"permission": {"read": {"*secret*": "deny"}},\n}'
        )
    },
    Codex: {
        ".codex/config.toml": '# mine\nmodel_verbosity  =  "low"  # terse\n\n[history]\n# last\n',
        ".codex/hooks.json": '{\n    "hooks": {}\n}',
    },
}


def claudes_subagent_is_told(claude):
    model = claude.play({"MAIN": [claude.spawn(f"[[LATER]] {QUESTION}")], "LATER": []})
    return everything_said(model.requests["LATER"][0])


def set_up(world, kind):
    client = kind(world)
    for name, text in SETTINGS[kind].items():
        (world.home / name).parent.mkdir(parents=True, exist_ok=True)
        (world.home / name).write_text(text)
    world.run("setup", "--client", client.name, "--brief-prompts")
    if kind is Codex:
        assert "not been told to trust" in world.run("doctor", "--client", "codex").stdout
        client.trust_hooks()
    return client


@pytest.mark.parametrize("kind", [OpenCode, Codex])
def test_a_finding_briefs_both_clients_until_its_code_changes(world, claude, kind):
    for name in ("open", "secret"):
        code = (f"def {name}_step_{n}():\n    return {n}\n" for n in range(100))
        world.write(f"src/{name}.py", "".join(code))
    world.commit()
    client = set_up(world, kind)
    assert f"{kind.__name__} is here too" not in world.run("setup").stdout

    later = client.delegate(f"[[LATER]] {QUESTION} See src/open.py, src/secret.py", "Fix redirect")
    main = [
        *client.delegate("[[READER]] Look into the login.", "Find redirect"),
        *later,
        client.ours("route_task", task="Fix it", files=[CALLBACK]),
        client.ours("get_context", agent_id="r1"),
        client.ours("register_agent", description="By hand", agent_id="r1"),
        client.ours("log_work", agent_id="r1", notes="Zebras are striped.", files_read=[SESSION]),
        client.ours("recall", query="zebras"),
        client.ours("list_agents"),
        client.ours("mark_done", agent_id="r1"),
    ]
    scripts = {"MAIN": main, "READER": [client.read(CALLBACK), REPORT], "LATER": []}
    sent = client.play(scripts, QUESTION)
    assert "<prior-work>" not in sent["READER"][0]
    assert FACT in sent["LATER"][0].partition("<prior-work>")[2]
    assert ("open_step_7" in sent["LATER"][0]) == (kind is OpenCode)
    assert "secret_step" not in sent["LATER"][0]
    results = sent["MAIN"][-1].replace("\\", "")
    for part in ('"via":"brief"', "Unknown agent_id", '"finding_id"', '"done":true'):
        assert part in results
    assert f'"client":"{client.name}"' in results
    [entry] = world.json("briefings")["briefings"]
    assert (entry["client"], entry["delivered"]) == (client.name, True)
    assert FACT in claudes_subagent_is_told(claude)

    def change_the_code(_request):
        world.write(CALLBACK, "export function callback() {\n  return redirect('/home');\n}\n")
        return client.ours("list_agents")

    later = client.delegate(f"[[LATER]] {QUESTION}", "Fix redirect")
    if kind is Codex:  # A fork would inherit the briefing that its parent's prompt got.
        later[0][1]["fork_turns"] = "none"
    sent = client.play({"MAIN": [change_the_code, *later], "LATER": []}, QUESTION)
    assert FACT in sent["MAIN"][0]
    assert FACT not in sent["LATER"][0]
    assert FACT not in claudes_subagent_is_told(claude)

    checks = world.json("doctor", "--client", client.name)["checks"]
    assert [check for check in checks if check["status"] != "ok"] == []
    assert world.json("report")["agents"] >= 3
    world.run("uninstall", "--client", client.name)
    assert {name: (world.home / name).read_text() for name in SETTINGS[kind]} == SETTINGS[kind]
    assert not (world.home / ".config" / "opencode" / "plugins").exists()


@pytest.mark.parametrize("kind", [OpenCode, Codex])
def test_edits_and_searches_are_learnt_and_a_prompt_is_told_once_between_compactions(world, kind):
    client = set_up(world, kind)
    edit = client.edit(TOKENS, "export const refresh = 1;", "export const refresh = 2;")
    report = f"{SESSION}:1 sets the zebra age."
    worker = [client.read(TOKENS), edit, client.search("maxAge", SESSION), report]
    world.agent("a1", CALLBACK, report=REPORT)
    main = client.delegate(f"[[WORKER]] {QUESTION}", "Fix redirect")
    sent = client.play({"MAIN": main, "WORKER": worker}, QUESTION)
    assert [sent[name][0].count(FACT) for name in sent] == [1, 1]
    [own] = set(world.ids()) - {"a1"}
    assert world.files(own)[TOKENS] == {"status": "fresh", "modified": True}
    assert [hit["status"] for hit in world.recall("zebra")] == ["current"]

    def briefed():
        return [entry["kind"] for entry in world.json("briefings")["briefings"]].count(
            "prompt_briefing"
        )

    sent = client.play({"MAIN": [Full(client.read(SESSION))]}, QUESTION, *client.go_on())
    assert (FACT in sent["MAIN"][0], briefed()) == (True, 1)
    client.play({"MAIN": []}, QUESTION, *client.go_on())
    assert briefed() == 2
    client.play({"MAIN": []}, QUESTION, *client.go_on(fork=True))
    assert briefed() == 2


def test_claude_codes_main_conversation_is_told_a_finding_once(world, claude):
    world.run("setup", "--brief-prompts")
    world.agent("a1", CALLBACK, report=REPORT)
    model = claude.play({"MAIN": ["One.", "Two."]}, prompts=[f"[[MAIN]] {QUESTION}"] * 2)
    assert [everything_said(request).count(FACT) for request in model.requests["MAIN"]] == [1, 1]
