"""Covariance structures and their constraints."""
