"""Made-up secrets in the shapes that vendors give them, and ordinary things that people type."""

import random
import string

ALPHABETS = {
    "A": string.ascii_letters + string.digits,
    "U": string.ascii_letters + string.digits + "_-",
    "B": string.ascii_letters + string.digits + "+/",
    "H": "0123456789abcdef",
    "D": string.digits,
}
# A name, what stands before the secret, and its pieces: text, or an alphabet and a length.
SHAPES = [
    ("Vault service", "", "hvs.", ("U", 95)),
    ("Vault root", "", "hvs.", ("A", 24)),
    ("Vault batch", "", "hvb.", ("U", 140)),
    ("SendGrid", "", "SG.", ("U", 22), ".", ("U", 43)),
    ("Twilio", "", "SK", ("H", 32)),
    ("Mailchimp", "", ("H", 32), "-us12"),
    ("Mailgun", "", "key-", ("H", 32)),
    ("Discord", "", "M", ("A", 23), ".", ("U", 6), ".", ("U", 27)),
    ("Square", "", "sq0csp-", ("U", 43)),
    ("Shopify", "", "shpat_", ("H", 32)),
    ("DigitalOcean", "", "dop_v1_", ("H", 64)),
    ("Doppler", "", "dp.pt.", ("A", 43)),
    ("Linear", "", "lin_api_", ("A", 40)),
    ("Notion", "", "ntn_", ("D", 11), ("A", 35)),
    ("Postman", "", "PMAK-", ("H", 24), "-", ("H", 34)),
    ("Grafana", "", "glsa_", ("A", 32), "_", ("H", 8)),
    ("Sentry", "", "sntryu_", ("H", 64)),
    ("Pulumi", "", "pul-", ("H", 40)),
    ("PlanetScale", "", "pscale_tkn_", ("U", 43)),
    ("Supabase", "", "sbp_", ("H", 40)),
    ("Tailscale", "", "tskey-auth-", ("A", 12), "-", ("A", 32)),
    ("Groq", "", "gsk_", ("A", 52)),
    ("RubyGems", "", "rubygems_", ("H", 48)),
    ("Artifactory", "", "AKCp", ("A", 69)),
    ("Databricks", "", "dapi", ("H", 32)),
    ("Telegram", "", ("D", 10), ":AA", ("U", 33)),
    ("Azure storage", "AccountName=shop;AccountKey=", ("B", 86), "=="),
    ("Azure Service Bus", "SharedAccessKey=", ("B", 43), "="),
    ("PostgreSQL", "PGPASSWORD=", ("A", 12)),
    ("MySQL", "MYSQL_PWD=", ("A", 12)),
    ("Datadog", "DD_API_KEY=", ("H", 32)),
    ("OAuth client", "client_secret=", ("U", 40)),
]
ORDINARY = [
    "the token is expired",
    "PGPASSWORD=$DB_PASSWORD psql -h db, or PGPASSWORD=<password>",
    "set AccountKey=${AZURE_KEY} in the connection string",
    "the cacheKey is product:123:v2, and the partitionKey is tenant_id",
    "the idempotencyKey is 550e8400-e29b-41d4-a716-446655440000",
    "see test_a_backup_under_load_restores_every_session_2 in tests/scenarios/operations/test_backup.py",
    "the image is shop-3f2a9c1d8e7b6a5f4e3d2c1b0a9f8e7d6c5b4a39, on pod checkout-api-7d9f8b6c5d-x2k4q",
    "integrity sha512-q7Zk2Lm9Xw4Rt8Vb1Nc6Hj3Fd5Gs0PyAeUiOq7Zk2Lm9Xw4Rt8Vb1Nc6Hj3Fd5Gs0PyAeUiO==",
    "it fails in com.acme.billing.OAuth2AuthorizationCodeGrantFilter.doFilter",
    "order-550e8400-e29b-41d4-a716-446655440000 was charged twice, as pi_3MtwBwLkdIwHu7ix28a3tqPa",
    "the bundle is main.3f2a9c1d8e7b6a5f4e3d2c1b0a9f8e7d.js",
    "https://docs.example.com/d/1BxiMVs0XRA5nFMdKvBdBZjgmUUqptlbs74OgvE2upms/edit",
    "run 20240131120000_add_index_to_orders_on_customer_id first",
    "pul-request 12 moves dapifetch to mpul-3f2a9c1d8e7b6a5f4e3d2c1b0a9f8e7d6c5b4a39, see 20240131:AAA_rated_bonds",
    "MAX_TOKENS=4096 and ACCESS_TOKEN_TTL=3600",
]


def samples(seed):
    """For each shape: its name, a sentence that holds one, and the secret."""
    chance = random.Random(seed)

    def drawn(piece):
        return piece if isinstance(piece, str) else "".join(chance.choices(ALPHABETS[piece[0]], k=piece[1]))

    for name, before, *pieces in SHAPES:
        secret = "".join(map(drawn, pieces))
        yield name, f"it fails with {before}{secret} on staging", secret


def is_hidden(secret, redacted):
    """Whether no twelve characters of it are left together."""
    return not any(secret[at : at + 12] in redacted for at in range(len(secret) - 11))
