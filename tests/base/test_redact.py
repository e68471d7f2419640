import pytest

from subagent_reuse.base.redact import scrub
from tests.support.world import CALLBACK

PEM = "-----BEGIN RSA PRIVATE" + " KEY-----\nMIIEs3cr3t\n-----END RSA PRIVATE KEY-----"
SECRETS = [
    "API_KEY=s3cr3t",
    "export STRIPE_KEY=s3cr3t",
    'password: "my s3cr3t phrase"',
    '{"client_secret": "s3cr3t"}',
    "AWS_SECRET_ACCESS_KEY = s3cr3t/K7MDENG",
    "Authorization: Bearer abc.s3cr3t.def",
    "postgres://u:s3cr3t@h/db",
    "redis://:p@s3cr3t@h",
    "ghp_" + "s3cr3t" * 6,
    "sk-ant-api03-" + "s3cr3t" * 6,
    "eyJhbGciOiJIUzI1NiJ9.eyJs3cr3tdWIiOiIx.abc",
    "the password is s3cr3t",
    PEM,
    PEM.rpartition("\n")[0],
]


@pytest.mark.parametrize("secret", SECRETS)
def test_a_secret_is_redacted(secret):
    scrubbed = scrub(f"Before {secret}")
    assert "s3cr3t" not in scrubbed
    assert scrubbed.startswith("Before ")


@pytest.mark.parametrize(
    "text",
    [
        "The token is refreshed in src/auth/tokens.ts:12.",
        "const token = await getToken(user)",
        "max_tokens=1500, sort_key=name",
        "password: str",
        "Bearer tokens expire hourly; see https://example.com:8080/a@b",
        "API_KEY=${API_KEY}",
    ],
)
def test_talk_about_secrets_is_kept(text):
    assert scrub(text) == text


def test_no_secret_and_no_file_text_reaches_the_data_folder(world):
    text = "\n\n".join(SECRETS)
    session = world.session()
    agent = session.spawn(text, "Use API_KEY=s3cr3t", agent_id="a1").read(CALLBACK).say(text)
    agent.result(agent.call("Bash", {"command": "env"}), "output of a tool")
    session.collect(agent, text)
    world.call("log_work", agent_id="a1", notes=text, files_read=[CALLBACK])
    world.call("register_agent", description=text)

    assert b"[redacted]" in world.stored()
    for never in (b"s3cr3t", b"export function", b"output of a tool"):
        assert never not in world.stored()
