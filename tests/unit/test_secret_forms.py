"""The forms in which credentials are written, and the look-alikes that stay. `§` stands for the secret."""

import random
import string

import pytest

from betterdb.core.redaction import REDACTED, redact


def made_up(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(alphabet, k=length))


KEY, HEX, SHORT, WORD = made_up(36), made_up(32, "0123456789abcdef"), "Zr5" + "tQ8mLx2", "marmalade"
PUNCTUATED = f"k&{made_up(9)}(#=^{made_up(11)})*!z"
ANY_PASSWORD = [
    "POSTGRES_PASSWORD: §",
    "  - MYSQL_ROOT_PASSWORD=§",
    "db:\n  password: §\n  port: 5432",
    "[client]\npassword = §",
    "spring.datasource.password=§",
    "- name: DB_PASSWORD\n  value: §",
    '{"name": "DB_PASSWORD", "value": "§"}',
    "<password>§</password>",
    '<add key="SmtpPassword" value="§" />',
    '<property name="password">§</property>',
    "Server=db;Uid=sa;Pwd=§;Encrypt=yes",
    "docker login -u ci -p § registry.example",
    "sshpass -p '§' ssh deploy@box",
    "redis-cli -h cache -a § ping",
    "mysql -u root \\\n  -p§ shop",
    "anytool sync --db-password § --fast",
    "CREATE ROLE app WITH PASSWORD '§';",
    "CREATE USER 'a'@'%' IDENTIFIED BY '§';",
    "curl -X POST \\\n  -H 'Accept: text/plain' \\\n  -u admin:§ \\\n  https://example.com",
    "**Password:** §",
    "- **Password**: `§`",
    'password: str = "§"',
    'var password string = "§"',
    'const PASSWORD: &str = "§";',
    "define('DB_PASSWORD', '§');",
    'config.setPassword("§");',
    "'password' => '§',",
    'os.getenv("DB_PASSWORD", "§")',
    "ENV DB_PASSWORD §",
    "requirepass §",
    'ConvertTo-SecureString "§" -AsPlainText',
    "net use Z: /user:ana §",
    "machine example.com login ci password §",
    "amqp://guest:§@broker:5672/",
    "requests.get(url, auth=('ci', '§'))",
    "echo § | docker login --password-stdin",
    '{\\"password\\": \\"§\\"}',
    "password: >-\n  §",
]
ANY_KEY = [
    "AZURE_OPENAI_KEY=§",
    "APP_KEY=base64:§=",
    'api_key: str = "§"',
    'os.environ["API_KEY"] = "§"',
    "process.env.STRIPE_SECRET || '§'",
    "Cookie: theme=dark; sessionid=§",
    "-H 'X-Api-Key: §'",
    "Authorization: §",
    "git clone https://§@git.example/shop.git",
    "https://api.example/v1?apikey=§&page=2",
    "//registry.example/:_authToken=§",
    "The API key for staging is §.",
    "Here is the token:\n```\n§\n```",
    "§ is the new secret",
    "| API key | § |",
]
IN_TALK = [
    "The password for the VPN is §",
    "I changed the admin password to §.",
    "log in as ana with §",
    "Das Passwort ist §",
    "数据库密码是§。",
]
CASES = [
    *((form, secret) for form in ANY_PASSWORD for secret in (WORD, SHORT)),
    *((form, secret) for form in ANY_KEY for secret in (KEY, HEX)),
    *((form, SHORT) for form in IN_TALK),
    *((form, PUNCTUATED) for form in ("SECRET_KEY=§", "SECRET_KEY = '§'", "password: §", "tool --password '§'")),
    ("use § as the password", "Winter" + "2031!"),
    ("pass\u200bword=\u202e§", WORD),
]


@pytest.mark.parametrize(("form", "secret"), CASES)
def test_a_credential_goes_whole_and_the_lines_around_it_stay(form, secret):
    redacted = redact(f"Before\n{form.replace('§', secret)}\nand after")

    assert not any(secret[at : at + 4] in redacted for at in range(len(secret) - 3))
    assert redacted.startswith("Before\n") and redacted.endswith("\nand after") and REDACTED in redacted
    assert redact(redacted) == redacted


@pytest.mark.parametrize(
    "text",
    [
        "connect(user=user, password=password)",
        "password=password",
        'fetch(url, {credentials: "same-origin"})',
        f"The password bug was fixed in {made_up(40, '0123456789abcdef')} and 3f2b8c1",
        "Token refresh failed for 3f2b8c1e-5a47-4d09-9b6e-0c1d2e3f4a5b",
        f"secret_id: {KEY}",
        "password: hashedPassword,",
        "password = request.form.password",
        "password = read_input()",
        "password: Optional[str] = None",
        "token = tokens[0]",
        '"password": "Password is required"',
        'input("Password: ") or fail("none")',
        "API_KEY=<your-key> TOKEN=... SECRET=xxxxxxxx",
        "password: ${{ secrets.DB_PASSWORD }}",
        "PASSWORD_FILE=/run/secrets/db PWD=/home/ana",
        "--- PASS: TestLogin2 (0.01s)",
        "Use the --password flag, or --password-stdin",
        "docker run -p 8080:80 web && mkdir -p build && ssh -p 2222 box",
        "The password is hashed with argon2id",
        "Password: see the vault",
        'fields = ["password", "email"]',
        "cache_key = 'user:42:profile'",
        "postgres://app:${PASSWORD}@db and ssh://git@example.com/shop",
        "The secret is in internal/auth/OAuth2Token.go",
        "Cookie: name=$VALUE",
        'type="password" name="pw1"',
        "privateKey: Uint8Array; const privateKey = secp256k1.utils.makeKey()",
        "const SESSION_KEY = 'shop-cart-session'",
        'prompt --pwd "D:/shop" and Pwd: `\\a\\b`',
    ],
)
def test_code_ids_placeholders_and_talk_stay(text):
    assert redact(text) == text
