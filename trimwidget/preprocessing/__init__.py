"""From the columns of a table to the numbers that are fitted, and back."""
