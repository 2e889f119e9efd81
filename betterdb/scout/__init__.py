"""Code search. Only a handler that needs it imports it, so it costs nothing until it is used."""
