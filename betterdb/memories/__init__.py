"""What a person does to a memory: remember, correct, pin, archive, close, share and forget."""
