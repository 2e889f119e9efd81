"""Finds secrets in a text, as spans: by their shape, their label, their place in a command, or a word nearby.

Every pattern starts at a literal or at the start of a word, and every repeat is bounded or possessive, so the time
taken is linear in the text. A change that finds more must raise `redaction.RULES_VERSION`.
"""
