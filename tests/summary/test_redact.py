import pytest

from handoff import export, inject
from handoff.summary.redact import MASK, redact_text
from tests.support.scripted import VAGUE, ScriptedModel, assistant, call, chat, exported, user

BODY = "a1B2c3D4" * 5  # Made up, and joined to its prefixes here so that no scanner takes it for real.


@pytest.mark.parametrize(
    "text",
    [
        *(f"use {prefix}{BODY} here" for prefix in ("sk-", "sk-ant-api03-", "ghp_", "xoxb-", "AIza", "hf_")),
        f"Authorization: Bearer {BODY}",
        f"postgres://app:{BODY}@db.internal/shop",
        f'{{"api_key": "{BODY}"}}',
        f'{{\\"client_secret\\": \\"{BODY}\\"}}',
        f"export AWS_SECRET_ACCESS_KEY={BODY}",
        f"curl 'https://example.com/v1?access_token={BODY}&page=2'",
        f"my password is {BODY}",
        f"-----BEGIN RSA PRIVATE KEY-----\n{BODY}\n-----END RSA PRIVATE KEY-----",
        f"-----BEGIN PRIVATE KEY-----\n{BODY}\n(cut off)",
        f"eyJ{BODY}.eyJ{BODY}.{BODY}",
    ],
)
def test_secrets_are_masked(text):
    redacted = redact_text(text)
    assert "a1B2" not in redacted
    assert MASK in redacted
    assert redact_text(redacted) == redacted


@pytest.mark.parametrize(
    "text",
    [
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "password = read_password(user2)",
        "def login(token: str, api_key: str | None)",
        "max_tokens=100000",
        "OPENAI_API_KEY=$OPENAI_API_KEY",
        "the task-queue-with-a-rather-long-name2 branch",
        "The secret is patience.",
        'credentials: "include"',
        "PRIMARY_KEY=user_id",
        "The token is base64-encoded and long.",
        "GITHUB_TOKEN=os.environ['X']",
        "private_key: /etc/ssl/server2.key",
        "self.password = password",
        "password: string;",
        "Forgot your password: click below to reset it",
        "https://example.com:8080/path@2x",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert redact_text(text) == text


def test_a_secret_reaches_no_request_document_or_cache(tmp_path, caplog):
    secret = f"sk-{BODY}"
    earlier = inject(exported(chat(3)), [])[0]["content"].replace(VAGUE, f"The key was {secret}.")
    assert secret in earlier
    tool = call("connect", f"accepted {secret}", password="open sesame", headers=[f"x: {secret}"])
    model = ScriptedModel(f"{VAGUE} It used {secret}.")
    doc = export([user(earlier), user(f"Use {secret}."), assistant("", tool), *chat(5)], model=model)
    cache = b"".join(path.read_bytes() for path in (tmp_path / "handoff-home").rglob("*") if path.is_file())
    assert VAGUE.encode() in cache
    for text in (model.sent, doc.to_json(), cache.decode(errors="ignore"), caplog.text):
        assert BODY not in text
        assert "sesame" not in text


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("password: {}", "Xy9$kLm2#pQ"),
        ("password: {}", "12345678"),
        ("password={}", "correcthorse"),
        ("DB_PASSWORD:    {}\r\nport: 1", "supersecretvalue"),
        ("**Password:** {}", "S3cr3tWord"),
        ('DB_PASS="{}"', "S3cr3tWord"),
        ('STRIPE_KEY="{}"', "abcd1234efgh5678"),
        ('api_key: str = "{}"', "abcd1234efgh5678"),
        ("login --password {} --quiet", "S3cr3tWord"),
        ("mysql -u root -p{} shop", "S3cr3tWord"),
        ("curl -u admin:{} localhost", "S3cr3tWord"),
        ("postgres://u:{}@host/db", "p@ss$$w0rd"),
        ("Cookie: {}", "session=abcdef; theme=dark"),
        ("Server=db;pwd={};", "S3cr3tWord"),
        ("<password>{}</password>", "S3cr3tWord"),
    ],
)
def test_a_labelled_secret_is_masked_whole(text, secret):
    assert redact_text(text.format(secret)) == text.format(MASK)
