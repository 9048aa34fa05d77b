"""The Gaussian family's fast method, which integrates the hidden objectives out.

Start with `fit`, whose steps are `mode`, `laplace` and `draws`. They all evaluate one log
posterior, `target`, which is the prior of `parameters` plus the `likelihood` of each batch of the
`sample`. That likelihood comes from expectation `propagation` (EP) on the cones' `facets`, and
`gibbs` measures its bias.
"""
