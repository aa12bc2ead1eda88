"""Model-independent numba kernels, and the tools to write them.

`em.run_em` is the one EM loop. A model supplies its `em.Steps` and a `Struct` of hyperparameters.
"""
