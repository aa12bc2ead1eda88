"""A frozen model: its parameters file, and the labels that it gives new rows."""
