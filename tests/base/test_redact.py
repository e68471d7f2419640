import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from subagent_reuse.base.redact import REDACTED, scrub
from subagent_reuse.base.text import printable
from tests.base.secret_forms import HARMLESS, MADE_UP, PEM, SECRETS, leaks
from tests.support.world import CALLBACK

PIECES = [
    *"\"'`|=:;,()<>{}[]$*\\ \n\r-@/\u200b\U000e0041\u0130",
    *["password", "API_KEY", "token", "key", " is ", " || ", "://", " -p", "mysql", "Bearer "],
    *["<private>", "</private>", "|---|\n", REDACTED, PEM[:31], "ghp_", *MADE_UP.values()],
]


@pytest.mark.parametrize("secret", SECRETS)
def test_a_secret_is_redacted(secret):
    for before in ("", "Before.\n"):
        scrubbed = scrub(before + secret)
        assert not leaks(scrubbed)
        assert scrubbed.startswith(before)


@pytest.mark.parametrize("text", HARMLESS)
def test_talk_about_secrets_is_kept(text):
    assert scrub(text) == text


@pytest.mark.parametrize(
    "form",
    [
        'a\n\nconst apiKey: string = "{}";\n\nb\n',
        "Uid=sa;Pwd={};Database=shop",
        "https://h/a?token={}&page=2",
        "| API_KEY | `{}` | src/a.ts:12 |\n| PORT | 80 |",
        "The password is {}.\nNext line.",
    ],
)
def test_only_the_value_goes(form):
    assert scrub(form.format("s3cr3t")) == form.format(REDACTED)


def test_text_between_private_parts_is_kept():
    text = "a\n<private>b\nc</private>\nd <private>e</private> f"
    assert scrub(text) == f"a\n{REDACTED}\nd {REDACTED} f"


def test_tag_characters_are_dropped_and_joiners_are_kept():
    joined = "\U0001f469\u200d\U0001f4bb \u0645\u06cc\u200c\u0631\u0648\u0645"
    assert printable(f"\U000e0001\U000e0041{joined}\U000e007f") == joined


def test_a_run_of_variation_selectors_is_dropped_and_a_single_one_is_kept():
    single = "\u26a0\ufe0f \u845b\U000e0100 \u2714\ufe0f"
    assert printable(f"{single} a\U000e0131\U000e0132\ufe01") == f"{single} a"


@settings(max_examples=300, derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30).map("".join))
def test_scrubbing_twice_changes_nothing_more(text):
    once = scrub(text)
    assert scrub(once) == once


def test_no_secret_and_no_file_text_reaches_the_data_folder(world):
    text = "\n\n".join(sorted(SECRETS, key=lambda form: "<PRIVATE>" in form))
    session = world.session()
    agent = session.spawn(text, "Use API_KEY=s3cr3t", agent_id="a1").read(CALLBACK).say(text)
    agent.result(agent.call("Bash", {"command": "env"}), "output of a tool")
    session.collect(agent, text)
    world.call("log_work", agent_id="a1", notes=text, files_read=[CALLBACK])
    world.call("register_agent", description=text)

    assert b"[redacted]" in world.stored()
    for never in (b"s3cr3t", b"swordfish", b"export function", b"output of a tool"):
        assert never not in world.stored()
