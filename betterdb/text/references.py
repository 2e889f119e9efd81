"""Finds the issues and pull requests that a text names."""

import re

_REFERENCE = re.compile(
    r"https?://[^\s/]+/(\S+?)(?:/-)?/(?:issues|pull|merge_requests|pull-requests)/(\d+)"
    r"|(?<![\w/.-])([\w.-]+/[\w.-]+)#(\d+)\b"
    r"|(?<![\w&#])(?i:(?:pr|pull request|issue) #?|#)([1-9]\d{0,5})\b(?![.,]\d)"
)
_CODE = re.compile(
    r"```.*?(?:```|\Z)|`[^`\n]*`|\[(?:Image|Pasted text) #\d+|(?i:colou?r|background)\W{1,4}#\w+", re.DOTALL
)


def references_in(text: str) -> list[str]:
    """Return each as `#123`, or as `owner/name#123`. A bare `#2` or `issue 2` points into a list, and is none."""
    found = []
    for match in _REFERENCE.finditer(_CODE.sub(" ", text[:8_000])):
        if not match[5]:
            found.append(f"{match[1] or match[3]}#{match[2] or match[4]}")
        elif 2 <= len(match[5]) <= 5 or match[0][0] in "pP":
            found.append(f"#{match[5]}")
    return found
