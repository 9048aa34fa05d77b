"""A fit as one HTML page, for a reader who will not run Python."""
