"""From a user's table to decisions. `read` joins these steps:

1. `sheets` and `workbooks` turn a file into columns of `cells`.
2. `columns` reads each heading as a role. `wide` melts the columns that belong to single items.
3. `table` lays the cells out by decision and item.
4. `roles` settles what only the cells can, and `attributes` reads the offers and the covariates.
5. `constraints` builds the programs that the table states.

Beside an MPS or LP file, which `models` reads, `matching` does step 2 and `beside_models` step 5.
What any step assumes goes into the `notes`.
"""
