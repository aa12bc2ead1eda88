"""Base classes and helpers from which controls, plots and panels are built."""
