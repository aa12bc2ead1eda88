"""The standalone page: precomputed fits and the explorer's drawing code in one HTML file."""
