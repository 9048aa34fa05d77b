"""The Gaussian family's fast method, which integrates the hidden objectives out."""
