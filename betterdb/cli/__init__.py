"""The `betterdb` command. Each module of commands has a `register`, and is imported only when it is needed.

A module's docstring starts with the title of its group in `--help`, up to a colon. Modules may share a title.
"""
