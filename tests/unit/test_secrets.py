"""What is redacted, and what stays."""

import pytest

from betterdb.core.redaction import redact
from tests.support.secrets import ADDRESS, AWS, CORE, PEM


@pytest.mark.parametrize(
    "secret",
    [
        AWS,
        PEM,
        PEM.replace("\n", "\\n"),
        PEM.partition("-----END")[0],
        ADDRESS,
        f"redis://:p@ss/{CORE}@cache:6379",
        f"ghp_{CORE * 3}",
        f"sk-ant-api03-{CORE * 3}",
        f"eyJ{CORE}.eyJ{CORE}.{CORE}",
        f"Authorization: Bearer {CORE}",
        f"AWS_SECRET_ACCESS_KEY={CORE}/{CORE}",
        f'{{"password": "a {CORE}"}}',
        f"api_key: {CORE}",
        f"the password is {CORE}",
        f"curl -u admin:{CORE} https://example.com",
        f"login --token {CORE}",
        f"login --client-secret {CORE}",
        f"mysql -p{CORE} -u root",
        f"DB_PASSWORD=Xk9f({CORE}",
        f"DB_PASSWORD=k9&{CORE}",
        f'{{"password": "$uper{CORE}"}}',
        f"AWS_SECRET_ACCESS_KEY=/{CORE * 3}Zq7",
    ],
)
def test_a_secret_is_redacted_and_its_surroundings_stay(secret):
    cleaned = redact(f"Before {secret} and after")

    assert "zq7" not in cleaned.lower()
    assert cleaned.startswith("Before ")
    assert cleaned.endswith("and after")
    assert redact(cleaned) == cleaned


@pytest.mark.parametrize(
    "text",
    [
        "Fixed in 3f2b8c1e5a474d099b6e0c1d2e3f4a5b6c7d8e9f and 3f2b8c1",
        "token: string; password: str; max_tokens=4096",
        "The password is checked twice, and the private key never leaves the device",
        "API_KEY=${API_KEY} and secret = load_secret(name)",
        'PASSWORD=$DB_PASSWORD2 and password: "$dbPassword" and connect(PASSWORD=getpass(prompt2))',
        "http://localhost:3000/users/@me and git@example.com:shop/api.git",
    ],
)
def test_hashes_code_and_talk_about_secrets_stay(text):
    assert redact(text) == text
