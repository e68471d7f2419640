import os
import random
import string
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from subagent_reuse.text.display import printable
from subagent_reuse.text.redact import REDACTED, scrub, scrub_parts
from tests.support.world import CALLBACK
from tests.text.secret_forms import HARMLESS, MADE_UP, PEM, SECRETS, leaks

SHA = "3f2a9c1d8e7b6a5f4c3d2e1f0a9b8c7d6e5f4a3b"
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


@pytest.mark.parametrize("symbols", ["", "+/", "-_", "!@#$%^&*"])
def test_random_values_are_redacted_without_a_name(symbols):
    generator = random.Random(1)
    for _ in range(100):
        value = "".join(generator.choices(string.ascii_letters + string.digits + symbols, k=30))
        assert scrub(f"Dia memakai Q{value}7 di sini.") == f"Dia memakai {REDACTED} di sini."


@pytest.mark.parametrize("value", [SHA, SHA[:32], "550e8400-e29b-41d4-a716-446655440000"])
@pytest.mark.parametrize("form", ["API_KEY={}", "The token is {}.", 'new Stripe("{}")'])
def test_a_hash_or_an_id_goes_only_when_it_is_given_as_a_secret(form, value):
    assert scrub(form.format(value)) == form.format(REDACTED)
    assert scrub(f"See {value}.") == f"See {value}."


@pytest.mark.parametrize("form", ["key-{}", "shpat_{}", "SK{}", "{}-us6"])
def test_hex_with_a_providers_mark_is_not_taken_for_a_hash(form):
    assert scrub(form.format(SHA[:32])) == REDACTED


@pytest.mark.parametrize(
    ("prefix", "size"), [("a", 8), ("r", 8), ("agent-a", 8), ("toolu_", 16), ("msg_", 16)]
)
def test_generated_ids_are_kept(prefix, size):
    generator = random.Random(1)
    ids = [prefix + generator.randbytes(size).hex() for _ in range(200)]
    assert list(map(scrub, ids)) == ids


def test_a_name_in_one_part_gives_away_a_value_in_another():
    parts = ["| User | Password |\n|---|---|", "| bob | hunter2 |", "<private>a", "b</private> c"]
    assert scrub_parts(parts) == [parts[0], f"| bob | {REDACTED} |", REDACTED, f"{REDACTED} c"]


@pytest.mark.parametrize(
    ("start", "repeated"),
    [
        ("", "汉字没有空格"),
        ("<prior-work>", " "),
        ("password", " "),
        ("Path: ", "a.jar:"),
        ("", "token "),
        (PEM[:31], "-"),
    ],
)
def test_a_long_repetitive_text_is_kept(start, repeated):
    text = start + repeated * (100_000 // len(repeated))
    assert scrub(text) == text


def test_a_long_value_goes_whole():
    assert scrub(f"API_KEY={SHA * 1000} next") == f"API_KEY={REDACTED} next"


def test_a_plain_description_compiles_no_rule(tmp_path):
    code = (
        "from subagent_reuse.text import redact;"
        "print(redact.scrub('Map the billing module'), redact._compile.cache_info().currsize)"
    )
    environment = {"HOME": str(tmp_path), "PYTHONPATH": os.pathsep.join(sys.path)}
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert printed == "Map the billing module 0\n"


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


@pytest.mark.parametrize(
    ("form", "is_kept"),
    [
        ('Sms.init(ACCOUNT, "{}");', False),
        ("fetch('https://example.com/weather?q=1&app={}')", False),
        ('checksum = "{}"', True),
        ('findById("{}")', True),
        ("It came with {} last week.", True),
    ],
)
def test_long_hex_in_a_literal_is_a_key_unless_its_line_calls_it_a_hash_or_an_id(form, is_kept):
    value = "ba776d54" * 4
    assert (value in scrub(form.format(value))) == is_kept
