"""What everything else stands on: errors, arrays, names, compiling, executors and safe writing."""

__version__ = "0.1.0"
