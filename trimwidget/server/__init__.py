"""The trimwidget command and the Voila dashboard."""
