"""Guard rails: rules, edit loops, checkpoints and a repository's documents."""
