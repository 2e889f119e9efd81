"""Secrets are gone before anything is kept. The values are assembled here, so that no scanner takes them for real."""

import json

import pytest

from betterdb.core.redaction import redact
from betterdb.ingest.storing import store_next
from tests.support.models import NOTES
from tests.support.transcripts import append, assistant, tool_result, tool_use, user

CORE = "Zq7Zq7Zq7Zq7"
AWS = "AKIA" + "ZQ7Z" * 4
PEM = f"-----BEGIN RSA {'PRIVATE'} KEY-----\n{CORE * 5}\n{CORE * 5}\n-----END RSA {'PRIVATE'} KEY-----"
ADDRESS = f"postgres://app:{CORE}@db.example/shop"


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


def test_no_write_path_lets_a_secret_reach_the_queue_the_store_the_model_or_the_disk(pipeline, tmp_path):
    records = [
        user(f"Use {AWS} for the upload"),
        assistant(f"It connects to {ADDRESS}"),
        tool_use("Bash", {"command": f"psql {ADDRESS}"}),
        tool_result("x " * 980 + PEM + " y" * 3_000, is_error=True),  # the key lies where a long error is cut
    ]
    pipeline.send(append(tmp_path / "talk.jsonl", records))
    assert b"zq7" not in pipeline.dump().lower()

    pipeline.remember(f"The key is {PEM}", tags=[AWS])
    pipeline.store.inbox.push(json.dumps({"transcript": f"User: {PEM}", "meta": {"branch": AWS}}).encode())
    pipeline.store.inbox.push(json.dumps({"poison": PEM}).encode())
    pipeline.chat.replies = [json.dumps(NOTES | {"gist": f"Uses {AWS}"})]
    pipeline.run(store_next)
    pipeline.summarize()
    pipeline.embed()

    assert pipeline.search("upload")
    assert pipeline.store.backlogs["store"].failed() == 1
    on_disk = b"".join(file.read_bytes() for file in pipeline.folder.rglob("*") if file.is_file())
    assert b"zq7" not in (pipeline.dump() + on_disk + "".join(pipeline.chat.prompts).encode()).lower()
