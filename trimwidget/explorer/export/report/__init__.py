"""The report on a fit, as an HTML document and as a workbook."""
