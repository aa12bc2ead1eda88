"""Panels that assess the displayed fit."""
