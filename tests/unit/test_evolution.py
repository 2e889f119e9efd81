"""How the rules relate a later statement to an earlier one."""

import pytest

from betterdb.text.statements.claims import read_statement
from betterdb.text.statements.comparing import relate

YARN, PNPM = "We use yarn as the package manager.", "Use pnpm instead of yarn."


@pytest.mark.parametrize(
    ("earlier", "later", "relation"),
    [
        (YARN, PNPM, "updates"),
        ("We deploy on Fridays.", "Deploys moved to Tuesdays.", "updates"),
        ("The timeout is 30 seconds.", "The timeout is 2 minutes.", "updates"),
        ("Telemetry is on by default.", "Telemetry is now off by default.", "updates"),
        ("Telemetry is on by default.", "Telemetry is off by default.", "contradicts"),
        ("We use Jest for unit tests.", "We use Vitest for unit tests.", "contradicts"),
        ("Alerts go to PagerDuty.", "Alerts now also go to Slack.", "extends"),
        ("The API is stateless.", "We need no sticky sessions, because the API is stateless.", "derives"),
        ("The read timeout is 30 seconds.", "The write timeout is now 60 seconds.", None),
        ("Worker 1 sends mail.", "Worker 2 sends mail.", None),
        ("yarn fails behind the proxy.", PNPM, None),
        (YARN, "Should we use pnpm instead of yarn?", None),
        (YARN, "We will not switch from yarn to pnpm.", None),
        ("請求書の丸め誤差を直す", "?!", None),
    ],
)
def test_the_rules_replace_only_what_plainly_changed(earlier, later, relation):
    assert relate(read_statement(earlier), read_statement(later)) == relation
