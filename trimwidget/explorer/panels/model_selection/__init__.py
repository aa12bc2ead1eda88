"""Panels for choosing k, alpha and c."""
