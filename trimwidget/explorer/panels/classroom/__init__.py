"""Panels for teaching: editable rows, example scenes and playback of the solver."""
