"""Everything that asks git, and which project a folder belongs to."""
