"""The Markov chain moves, probability estimates and diagnostics that every family uses."""
