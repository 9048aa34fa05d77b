"""One objective behind most decisions, the rest being corrupted in any way."""
