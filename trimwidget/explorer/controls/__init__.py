"""Controls for the method, its options, alpha, k and c."""
