"""How entities are found in text."""

from betterdb.text.entities import named_in


def test_patterns_find_each_type():
    text = (
        "Priya owns the billing service. parse_total() in ./src/test_cart.py raised a KeyError on PostgreSQL, "
        "so run pip install msgspec and tell @marco. See https://example.com/a.html on Node.js."
    )
    assert {(each.type, each.name) for each in named_in(text)} == {
        ("person", "Priya"),
        ("person", "marco"),
        ("service", "billing service"),
        ("service", "postgres"),
        ("symbol", "parse_total"),
        ("file", "src/test_cart.py"),
        ("error", "KeyError"),
        ("package", "pip"),
        ("package", "msgspec"),
    }
