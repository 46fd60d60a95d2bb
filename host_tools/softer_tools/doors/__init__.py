"""Working on many doors at once. Everything here returns values, and prints nothing."""
