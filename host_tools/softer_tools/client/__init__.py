"""The owner's machine: its ways to a door, its sound card and its logins."""
