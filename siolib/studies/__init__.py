"""The data of the examples and the case studies, which is loaded or simulated when asked for."""
