"""`softerd`: its command line, configuration, wiring and checks."""
