"""People and their rules as CSV, in the forms that spreadsheets save."""
