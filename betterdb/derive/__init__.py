"""What is made from turns: summaries, decisions, mistakes and links."""
