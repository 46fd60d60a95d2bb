"""Check an installation, and say how to mend what is wrong."""
