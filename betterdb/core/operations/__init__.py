"""What front ends ask of the service: one module for each subject, with its requests, answers and operations."""
