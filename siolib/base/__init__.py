"""What everything else stands on: errors, arrays, names, compiling and executors."""

__version__ = "0.1.0"
