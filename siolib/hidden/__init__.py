"""The hidden objectives: one for each decision, moved within what that decision allows.

`move.py` has their interface, and the one move that they all make. The other files say what holds
them: a cone's `generators`, its `facets`, a solver's `cuts`, or a `noisy` observation.
`objectives.py` chooses among those.
"""
