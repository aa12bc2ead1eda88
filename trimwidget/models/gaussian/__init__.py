"""TCLUST and the trimmed Gaussian mixture."""
