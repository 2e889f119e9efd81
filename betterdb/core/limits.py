"""Sizes past which input is refused or shortened."""

LINE_BYTES = 64 * 2**20
"""One transcript line, or one transcript that is a single JSON document."""

JSON_DEPTH = 100
"""Lists and objects inside one another, in a transcript, an export, a queued item or a request."""

SPEECH_CHARS = 200_000
"""One message. Longer ones keep their start and their end."""

ERROR_CHARS = 4_000
COMMAND_CHARS = 600
"""What is searched of a command. An annotation keeps the rest."""
WHOLE_COMMAND_CHARS = 10_000
DOCUMENT_CHARS = 60_000
"""A plan, note or script, or a client's summary."""
LINES_PER_EDIT = 500

MEMORY_CHARS = 100_000
QUERY_CHARS = 20_000
NAME_CHARS = 500
TAGS = 50
HITS = 1_000
REQUEST_BYTES = 16 * 2**20

PINNED_BYTES = 32_000
"""The text of one project's pinned memories."""
WORKING_BYTES = 1_000_000
"""One conversation's working state."""

EXCHANGE_TURNS = 200
EXCHANGE_CHARS = 100_000
"""An exchange is cut into passages as a whole each time it grows, so a very long one is continued in another."""
