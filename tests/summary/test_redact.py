import random
import string

import pytest

from handoff import export, inject
from handoff.errors import InputError
from handoff.messages import Message, ToolCall
from handoff.summary.redact import MASK, redact_history, redact_text, same_but_for_masks
from tests.summary.redact_samples import LOOK_ALIKES, SECRETS, fill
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
        *LOOK_ALIKES,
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
        ("Server=db;Password={};Encrypt=true", "k7Qp2xWz9mB4nV"),
        ("https://example.com/items?key={}&page=2", "k7Qp2xWz9mB4nV"),
        ("<password>{}</password>", "S3cr3tWord"),
    ],
)
def test_a_labelled_secret_is_masked_whole(text, secret):
    assert redact_text(text.format(secret)) == text.format(MASK)


@pytest.mark.parametrize("shape", SECRETS)
def test_a_secret_in_an_ordinary_disguise_is_masked(shape):
    for seed in range(5):
        text, value = fill(shape, seed)
        redacted = redact_text(text)
        assert not any(value[start : start + 6] in redacted for start in range(len(value) - 5))
        assert redact_text(redacted) == redacted


def test_colour_and_escapes_around_a_secret_stay():
    text = '\x1b[1mfirst\x1b[0m\\n\\"token\\": \\"\x1b[32m{}\x1b[0m\\" a%2Fb'
    assert redact_text(text.format(BODY)) == text.format(MASK)


def test_a_very_long_secret_is_masked_to_its_end():
    assert redact_text(f"client-key-data: {BODY * 100} next") == f"client-key-data: {MASK} next"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("card 4111 1111 1111 1111, cvv 123", "card {0} 1111, cvv {0}"),
        ("5555-5555-5555-4444 12/28 737 thanks", "{0}-4444 12/28 {0} thanks"),
        ("Amex 378282246310005, security code is 1234.", "Amex {0}0005, security code is {0}."),
        ("My SSN is 219099999; hers is 078-05-1120.", "My SSN is {0}; hers is {0}."),
    ],
)
def test_cards_keep_their_last_four_digits_and_other_personal_numbers_none(text, expected):
    assert redact_text(text) == expected.format(MASK)


def said(*texts):
    return [Message(role="user", text=text) for text in texts]


def called(arguments, result=None):
    return [Message(role="assistant", tool_calls=(ToolCall(name="run", arguments=arguments, result=result),))]


def test_a_value_found_once_is_masked_everywhere_and_counted_once():
    history = [
        Message(role="user", speaker="ada tulipharbour9", text="Try tulipharbour9."),
        *called({"command": "./login tulipharbour9"}, "DB_PASSWORD=tulipharbour9"),
    ]
    redacted, count = redact_history(history)
    assert "tulip" not in repr(redacted)
    assert (count, redacted[0].speaker) == (1, f"ada {MASK}")
    assert redact_history(redacted) == (redacted, 0)


def test_a_password_that_is_an_ordinary_word_is_masked_only_where_it_is_labelled():
    redacted, _ = redact_history(said("POSTGRES_PASSWORD=postgres", "Restart postgres."))
    assert [message.text for message in redacted] == [f"POSTGRES_PASSWORD={MASK}", "Restart postgres."]


def test_each_of_many_values_is_found_again():
    chance = random.Random(1)
    values = ["".join(chance.choices(string.ascii_letters + string.digits, k=32)) for _ in range(300)]
    history = said("\n".join(f"API_KEY={value}" for value in values), " ".join(values))
    redacted, count = redact_history(history)
    assert (count, redacted[1].text) == (300, " ".join([MASK] * 300))


@pytest.mark.parametrize(
    "history",
    [
        called({"command": ["docker", "login", "-u", "ci", "-p", "k7Qp2xWz9m"]}),
        called({"env": [{"name": "DB_PASSWORD", "value": "k7Qp2xWz9m"}]}),
        called({"selector": "#password", "text": "k7Qp2xWz9m"}),
        called({"cookies": {"visit": "k7Qp2xWz9m"}}),
        called({"command": "echo $DB_PASSWORD"}, "k7Qp2xWz9m\n"),
        called({"card_number": 4111111111111111, "cvv": 737}),
        said("What is the password?", "k7Qp2xWz9m"),
    ],
)
def test_a_secret_is_known_by_its_place_in_a_call_or_a_talk(history):
    shown = repr(redact_history(history)[0])
    assert not any(secret in shown for secret in ("k7Qp2xWz9m", "411111", "737"))


def test_ordinary_arguments_are_left_alone():
    history = called({"key": "Enter", "max_tokens": 4096, "page_token": BODY, "id": 4111111111111111}, "ok")
    assert redact_history(history) == (history, 0)


def test_users_add_patterns_and_allow_values(monkeypatch):
    monkeypatch.setenv("HANDOFF_REDACT_PATTERNS", "EMP-\\d{6}\nbadge (\\w+)")
    monkeypatch.setenv("HANDOFF_REDACT_ALLOW", "letmein1, 4242424242424242")
    text = "{} has badge {}, password=letmein1 and card 4242424242424242"
    assert redact_text(text.format("EMP-123456", "blue7")) == text.format(MASK, MASK)


def test_a_bad_pattern_is_an_error(monkeypatch):
    monkeypatch.setenv("HANDOFF_REDACT_PATTERNS", "(")
    with pytest.raises(InputError, match="HANDOFF_REDACT_PATTERNS"):
        redact_text("anything")


def test_texts_that_differ_only_in_what_is_masked_are_the_same():
    assert same_but_for_masks(f"use {MASK} on db1, then xyz", f"use {MASK} on db1, then {MASK}")
    assert not same_but_for_masks(f"use {MASK} on db1", "use abc on db2")
    assert not same_but_for_masks("use abc", "use abcd")


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("amqps://svc:{}@mq.example.com/vhost", "p@ss/w0rd#1"),
        ("Das Passwort lautet {}", "Geh3im!2024"),
        ("A senha é {}", "Segr3do!24"),
        ("pw for the staging box is {}", "Kx9#mellow"),
        ("I changed the password, it's now {}.", "Nw!pass771"),
        ("Password for 'https://ann@example.com': {}", "gH7!plum22"),
        ("find_element(By.ID, 'password').send_keys('{}')", "Sel3nium!"),
        ('DriverManager.getConnection(url, "root", "{}")', "jdbc!Pa55"),
        ("lftp -u ann,{} ftp.example.com", "lf7p!pass"),
        ("ssh-keygen -t ed25519 -N '{}'", "k3y phrase!"),
        ("vault login {}", f"s.{BODY}"),
        ("Fernet(b'{}')", BODY),
        ("My PIN is {}", "482913"),
        ("my social is {}", "536 22 8714"),
        ("The SSN on her form reads {}", "536228714"),
    ],
)
def test_a_secret_in_loose_words_or_with_a_urls_own_signs_is_masked_whole(text, secret):
    assert redact_text(text.format(secret)) == text.format(MASK)


def test_what_stands_beside_a_secret_or_names_one_is_kept():
    name = "arn:aws:secretsmanager:eu-west-1:123456789012:secret:prod/db-AbCdEf"
    assert redact_text(name) == name
    assert redact_text(f"https://ci:{BODY}@git/repo@v1.2") == f"https://ci:{MASK}@git/repo@v1.2"


@pytest.mark.parametrize("other", ["webapp#1234", "bcrypt@5.1.1", "ann2@example.com", "rounds*1024"])
def test_a_reference_near_the_word_password_is_kept(other):
    text = f"For the password reset, see {other} first."
    assert redact_text(text) == text
