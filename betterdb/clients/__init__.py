"""The agent clients: their transcripts, their hook events, how they are set up, and the relay that they run."""
