"""The control socket, which carries the owner's requests."""
