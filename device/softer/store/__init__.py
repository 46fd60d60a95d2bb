"""People, shared records, banks, settings and the audit log, in one SQLite file."""

# Here because the installer reads them, before any package that the store needs is installed.
FILE_NAME = "softer.db"
FORMAT_VERSION = 3
