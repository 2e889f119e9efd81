"""What the service does by itself: it supervises workers, reads transcripts and keeps its caches fresh."""
