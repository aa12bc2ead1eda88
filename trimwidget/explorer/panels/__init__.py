"""The panels, by concept. Only `tabs` assigns them to tabs."""
