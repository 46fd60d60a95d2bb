"""Events and state out to the broker, and commands in."""
