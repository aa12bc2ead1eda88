"""The main plot, a scatter plot or a histogram, with its legend and controls."""
