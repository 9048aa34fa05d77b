"""Linear programs as arrays, and the methods that solve them."""
