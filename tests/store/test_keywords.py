"""Search by keywords alone."""

import pytest


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("明日までに請求書の丸め誤差を直す", "誤差"),
        ("明天之前修复发票的舍入误差", "发票"),
        ("내일까지 청구서의 반올림 오류를 고친다", "청구서"),
        ("parserの誤差をfixした", "parser"),
        ("Call parseHttpHeader first", "http header"),
        ("Raise max_retries", "maxRetries"),
        ("See src/billing/money.py", "billing"),
        ("We are deploying daily", "deployed"),
    ],
)
def test_keywords_alone_find_stems_parts_of_identifiers_and_unspaced_scripts(pipeline, text, query):
    pipeline.remember("Something else entirely")
    pipeline.remember(text)

    assert [memory.text for memory in pipeline.search(query)] == [text]
