"""The analysis file, whose format is specified in docs/sharing.md."""
