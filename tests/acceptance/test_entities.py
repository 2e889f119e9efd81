"""The `about` command."""

from tests.support.transcripts import append, plain


def test_about_tells_the_story_in_the_order_it_happened(shared_product, tmp_path):
    june = plain("Why does src/cart.py raise KeyError?", "A coupon was missing.", at="2026-06-01T10:00:00Z")
    march = plain("Write src/cart.py", "It rounds once.", "And the docs?", "Done.", at="2026-03-01T10:00:00Z")
    for name, talk in (("june", june), ("march", march)):
        shared_product.run("ingest", append(tmp_path / f"{name}.jsonl", talk))

    about = shared_product.json("about", "CART.PY")
    passages = [hit["created_at"][:7] for hit in about["memories"] if hit["kind"] == "passage"]
    assert (about["type"], passages) == ("file", ["2026-03", "2026-06"])
    assert about["related"] == [{"type": "error", "name": "KeyError"}]
    assert "A coupon was missing" in shared_product.run("about", "coupon").stdout
    assert "Nothing" in shared_product.run("about", "a}b*(").stdout
    assert "empty" in shared_product.run("about", " ", status=1).stderr
