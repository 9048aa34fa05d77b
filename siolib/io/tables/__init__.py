"""From a user's table to decisions. `read` joins these steps:

1. `sheets` and `workbooks` turn a file into named columns of `cells`.
2. `columns` gives each column a role, and `fields` and `long` lay them out by decision and item.
3. `constraints` builds the programs that the table states.

Beside an MPS or LP file, which `models` reads, `matching` and `beside_models` do steps 2 and 3.
"""
