"""Tables 1 and 2 of Birge, Li and Sun, as printed."""

PRINTED_SIZES = (3, 5, 10, 25)
# For each setting, a measure and a design have a value at each of those sizes.
PRINTED = {
    "gaussian": {
        ("value", "i"): (0.999, 0.999, 0.988, 0.599),
        ("value", "ii"): (0.999, 0.993, 0.969, 0.569),
        ("value", "iii"): (0.999, 0.948, 0.926, 0.685),
    },
    "corrupted": {
        ("accuracy", "i"): (0.999, 0.967, 0.960, 0.557),
        ("accuracy", "ii"): (0.996, 0.979, 0.976, 0.631),
        ("accuracy", "iii"): (0.999, 0.987, 0.871, 0.587),
    },
    "online": {
        ("running accuracy", "i"): (0.711, 0.549, 0.260, 0.049),
        ("running accuracy", "ii"): (0.786, 0.646, 0.301, 0.041),
        ("running accuracy", "iii"): (0.825, 0.738, 0.550, 0.199),
        ("loss", "i"): (2e-4, 4e-3, 1e-2, 1e-2),
        ("loss", "ii"): (2e-3, 2e-3, 1e-2, 3e-2),
        ("loss", "iii"): (2e-4, 5e-4, 2e-3, 1e-3),
    },
}
