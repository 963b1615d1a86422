"""The Dash application, and the server that carries its events."""
