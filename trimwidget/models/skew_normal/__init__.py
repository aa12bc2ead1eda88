"""Mixtures of canonical fundamental skew normals: Y = μ + Δ·|N_q(0, I)| + N_p(0, Σ).

A cluster is (weight, mean, Σ, Δ). The mean replaces μ because it barely changes while Δ and μ trade
off, which suits both the search's moves and extrapolation.

The density is a Gaussian envelope, 2^q φ(y; μ, Σ + ΔΔ'), times the probability that a correlated
standard normal vector lies below q limits, which are linear in y. The `truncated_normal_*` modules
compute that probability for each q, and each compiles when it is first used.
"""
