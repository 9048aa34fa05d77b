"""What keeps figures/ current: `make figures`, `stale`, `reproduce` and `numbers`."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FIGURES = ROOT / "figures"

# `make stale` needs two of siolib's modules before anything is installed. Importing them through
# siolib would load NumPy, so they are also tools.fingerprints and tools.parameters.
__path__.append(str(ROOT / "siolib" / "experiments"))
