"""Web pages that commands write."""
