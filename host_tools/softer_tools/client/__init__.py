"""The owner's machine: its connections to a door, its sound card and its logins."""
