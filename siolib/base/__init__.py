"""What everything else stands on: errors, arrays, names, compiling, executors and safe writing."""
