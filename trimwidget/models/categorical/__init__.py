"""Categorical, zero-inflated and ordinal columns, added to any model of continuous ones."""
