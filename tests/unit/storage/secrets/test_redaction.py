import base64
import json
import random
import time
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from storage.secrets.redaction import Redactor, clean_token
from tests.secret_samples import ORDINARY, is_hidden, samples

NOISE = "q7Zk2Lm9Xw4Rt8Vb1Nc6Hj3Fd5Gs0PyAeUiO"
HEX = "3f2a9c1d8e7b6a5f4e3d2c1b0a9f8e7d6c5b4a39"
VALUE = "s3cr/et+Va?lue>>9"
BODY = [base64.b64encode(random.Random(n).randbytes(size)).decode() for n, size in enumerate((48, 48, 7))]
KEY = "\n".join(["-----BEGIN RSA " + "PRIVATE KEY-----", *BODY, "-----END RSA " + "PRIVATE KEY-----"])
TOKENS = [
    *(start + NOISE for start in ("ghp" + "_", "github" + "_pat_", "glpat" + "-", "xoxb" + "-12-", "xapp" + "-1-")),
    *(start + NOISE for start in ("sk-" + "ant-api03-", "sk-" + "proj-", "AI" + "za", "sk_" + "live_", "npm" + "_")),
    *(start + NOISE for start in ("dckr" + "_pat_", "pypi" + "-AgE", "ATA" + "TT3", "ey" + "JhbGciOiJI.eyJzdWIiOiIx.")),
    "AK" + "IA" + NOISE[:16].upper(),
]


@pytest.mark.parametrize("token", TOKENS, ids=range(len(TOKENS)))
def test_well_known_tokens(token):
    assert Redactor().redact(f'x = "{token}" # a\\n{token}') == 'x = "[redacted]" # a\\n[redacted]'


@pytest.mark.parametrize(
    "form", ["postgres://app:{}@db/x", "Authorization: Bearer {}", "{{'authorization': 'token {}'}}"]
)
def test_secrets_known_by_their_place(form):
    assert Redactor().redact(form.format(NOISE)) == form.format("[redacted]")


@pytest.mark.parametrize("user", ["", "a:", "ab:", "abc:", "x-access-token:"])
@pytest.mark.parametrize("encode", [base64.b64encode, base64.urlsafe_b64encode])
def test_a_learnt_value_inside_base64(user, encode):
    redacted = Redactor([VALUE]).redact(encode((user + VALUE).encode()).decode())
    assert redacted.endswith("[redacted]")
    assert len(redacted.removesuffix("[redacted]")) <= len(user) * 4 // 3 + 1


def test_a_learnt_value_in_other_encodings_and_in_data():
    forms = [VALUE, quote(VALUE, safe=""), VALUE.encode().hex(), VALUE.replace("/", "\\/")]
    redacted = Redactor([VALUE, "short"]).redact_data({VALUE: forms, "n": (1, None, "short")})
    assert redacted == {"[redacted]": ["[redacted]"] * 4, "n": (1, None, "short")}


@pytest.mark.parametrize(
    "text",
    [
        KEY,
        KEY.replace("\n", "\r\n"),
        KEY.replace("\n", " "),
        json.dumps(KEY),
        KEY.rpartition("\n")[0],
        "\n".join(f"{n}: {line}" for n, line in enumerate(KEY.splitlines())),
    ],
    ids=["plain", "crlf", "one line", "json", "cut off", "numbered"],
)
def test_private_keys(text):
    redacted = Redactor().redact(text + "\nThe rest stays.")
    assert not any(line in redacted for line in BODY)
    assert redacted.endswith("\nThe rest stays.")
    assert redacted.count("\n") == text.count("\n") + 1


def test_one_line_of_a_learnt_key():
    assert Redactor([KEY]).redact(f"bad line {BODY[1]}") == "bad line [redacted]"


@pytest.mark.parametrize(
    "text",
    [
        'headers = {"Authorization": f"Bearer {token}"}',
        "Authorization: Bearer YOUR_ACCESS_TOKEN",
        "authorization = request.headers.authorization",
        "postgres://user:${PASSWORD}@db and http://localhost:8080/a@b",
        'if pem.startswith("-----BEGIN ' + 'PRIVATE KEY-----"):\n    return loadPrivateKeyFromPemString(pem)',
        "task-management-and-risk-assessment-for-the-whole-team npm_config_registry",
        "3f2a9c1d8e7b6a5f4e3d2c1b0a9f8e7d6c5b4a39",
        "550e8400-e29b-41d4-a716-446655440000",
        "src/auth/OAuth2Client.ts:10-42",
        "https://example.com/d/" + NOISE,
        "AbstractSingletonProxyFactoryBean",
        "The token is expired, the password is hashed, and the secret is base64-encoded.",
        "the cache key is product:123:v2 and the password is argon2id",
        "token: os.environ['TOKEN']",
        "the secret is k8s-managed, and the password is DB_PASSWORD_2",
        "https://example.com:8080?owner=ana@example.com",
        "call getUserByIdV2OrNullAsync and set API_KEY = settings.stripe_api_key_v2.get()",
        f"{HEX} is the token refresh fix, and the token bug came in with {HEX}",
        f"the cache key is {HEX[:32]}, and the primary key is 550e8400-e29b-41d4-a716-446655440000",
        f"the request id is {NOISE[:20]}",
        "order 01HQ3K5Z8XJ4M2N7P9R6T1V0WB failed",
        "checkout-api-7d9f8b6c5d-x2k4q",
        "i-0a1b2c3d4e5f67890",
        "cus_NffrFeUfNV2Hib",
        "v2.14.0-rc1+g3f2a9c1d8e",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert Redactor([VALUE]).redact_typed(text) == text


@pytest.mark.parametrize(
    ("form", "secret"),
    [
        ("the password is {}.", "hunter2X9"),
        ("the password for the staging db is `{}`", "hunter2"),
        ("token: {} thanks", "8f3a9c0d1e2b4a67"),
        ("DB_PASSWORD={}", "Tr0ub4dor&3"),
        ("here you go {} thanks", "Xk29fLq8Zp3mN7vB1cR5"),
        ("export DEPLOY_TOKEN={}", "abcdEFGH1234ijkl5678"),
        ("SECRET_KEY = '{}'", "dj4ng0-x8f!kq29zLm"),
        (" `{}`\n", NOISE),
        ("the session id is {}", NOISE),
        ("the key is {}", HEX[:32]),
        *((form, HEX) for form in ("the token is {}", "the token is:\n```\n{}\n```", "token -> {}", "accessToken: {}")),
        *((form, HEX) for form in ("try {} as the token", "{} is my GitHub token for CI", "the token should be {}")),
        *((form, HEX) for form in ("clone https://{}@git.example.com/a", "curl -u ana:{} https://example.com")),
    ],
)
def test_what_people_type(form, secret):
    assert Redactor().redact_typed(form.format(secret)) == form.format("[redacted]")


PIECES = [
    " ",
    "\n",
    "word",
    "。",
    VALUE,
    "open the door",
    "open ",
    KEY,
    KEY[:70],
    TOKENS[0],
    "://u:",
    "@h",
    "[redacted]",
]


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.sampled_from([*PIECES, "Authorization: Bearer ", NOISE]), max_size=6).map("".join))
def test_a_stream_only_shows_what_the_final_text_starts_with(text):
    redactor = Redactor([VALUE, "open the door"])
    final = redactor.redact(text)
    assert redactor.redact(final) == final
    assert final.count("\n") == text.count("\n")
    assert all(final.startswith(redactor.redact_safe_prefix(text[:end])) for end in range(len(text) + 1))


def test_a_stream_shows_finished_words():
    assert Redactor().redact_safe_prefix(f"Use {TOKENS[0]} and gh") == "Use [redacted] and "


@pytest.mark.parametrize("unit", ["def f(x): return x\n", "eyJ-", "://a:", "sk-", KEY[:31], "token ", "a"])
def test_long_texts_and_many_values_stay_quick(unit):
    redactor = Redactor(random.Random(n).randbytes(20).hex() for n in range(1000))
    started = time.process_time()
    assert redactor.redact_typed(unit * (300_000 // len(unit)))
    assert time.process_time() - started < 3


@pytest.mark.parametrize(
    "form",
    [" {}\r\n", "“{}”", "```\n{}\n```", "Bearer {}", "export MY_TOKEN='{}'", "\u200b{}", "Authorization: token {}"],
)
@pytest.mark.parametrize("token", [TOKENS[0], "YWJjZA==", "ATA" + "TT3xF_a-b=1A2B"], ids=range(3))
def test_a_pasted_token(form, token):
    assert clean_token(form.format(token)) == token


@pytest.mark.parametrize(("text", "cause"), [("''", "empty"), ("ab cd", "space"), ("abc…", "character")])
def test_what_is_no_token(text, cause):
    with pytest.raises(ValueError, match=cause):
        clean_token(text)


def test_the_shapes_of_other_vendors_are_hidden_when_typed():
    missed = [name for name, text, secret in samples(1) if not is_hidden(secret, Redactor().redact_typed(text))]
    assert not missed
    assert Redactor().redact_typed("PGPASSWORD=swordfish psql") == "PGPASSWORD=[redacted] psql"


@pytest.mark.parametrize("seed", range(10))
def test_tokens_that_look_like_ids_are_hidden_in_files_and_addresses_too(seed):
    for name, _, secret in samples(seed):
        if name in ("Pulumi", "Databricks", "Telegram"):
            before = "https://api.telegram.org/bot" if name == "Telegram" else "access: /"
            assert is_hidden(secret, Redactor().redact(f"{before}{secret}/getMe")), name


@pytest.mark.parametrize("text", ORDINARY)
def test_what_only_resembles_them_is_left_alone(text):
    assert Redactor().redact_typed(text) == text
