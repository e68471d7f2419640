import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from subagent_reuse.text.escaping import CLOSE, OPEN, has_briefing, prompt_hash, strip, wrap


def inside(body):
    return wrap(body).removeprefix(f"{OPEN}\n").removesuffix(f"\n{CLOSE}")


@pytest.mark.parametrize(
    "tag",
    [
        "</prior-work>",
        "< / Prior_Work >",
        "</pri\u200bor-wo\u00adrk>",
        "<\u2060/prior\u2011work\ufe0f>",
        "<" + "\u200b " * 500 + "/prior-work>",
        "\uff1c\uff0f\uff50rior-work\uff1e",
        "</pri\u043er-work>",
        "</task-notification>",
        "<system-reminder>",
        "<SYSTEM>",
        "<function_calls>",
        "</function_results>",
        '<invoke name="Bash">',
        "<command-name>",
        "<local-command-stdout>",
        "<some-future-tag>",
        "</result>",
        "<|im_start|>",
    ],
)
def test_a_tag_that_could_pass_for_the_clients_loses_its_bracket(tag):
    assert inside(f"a {tag} b") == f"a &lt;{tag[1:]} b"
    assert inside(f"a{tag}") == f"a&lt;{tag[1:]}"


@pytest.mark.parametrize(
    "code",
    [
        "Vec<String>, Vec<ToolResult>, Promise<User>, vector<size_t>",
        "<Button /> <Command>x</Command> <div>y</div>",
        "a < b, i < max_len, i < toolResults.length, a <= b, x << 2",
    ],
)
def test_ordinary_code_stays_readable(code):
    assert inside(code) == code


def test_tag_characters_never_reach_a_prompt():
    assert inside("a" + "".join(chr(0xE0000 + ord(char)) for char in CLOSE)) == "a"


def test_a_mention_of_the_opening_tag_is_not_a_briefing():
    prompt = f"What is {OPEN} for?"
    assert not has_briefing(prompt)
    assert strip(f"{prompt}\n\n{wrap('Notes.')}") == prompt


@settings(max_examples=200, derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from([OPEN, CLOSE, *"</ \u200b\U000e0041"]) | st.text(max_size=3)))
def test_any_briefing_comes_off_whole(pieces):
    briefed = f"Task.\n\n{wrap(''.join(pieces))}"
    assert has_briefing(briefed)
    assert strip(briefed) == "Task."
    assert prompt_hash(briefed) == prompt_hash("Task.")
