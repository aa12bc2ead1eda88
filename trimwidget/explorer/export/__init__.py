"""Export of tables, parameters, figures and scripts."""
