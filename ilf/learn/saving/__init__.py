"""Model files: ilf's own parts as plain data, and other people's estimators in skops' format."""
