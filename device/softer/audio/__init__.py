"""The sound type, and reading it from files."""
