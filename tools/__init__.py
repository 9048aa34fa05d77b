"""What runs the notebooks and keeps figures/ current.

`make stale` runs before anything is installed, so what it imports needs only the standard library.
"""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FIGURES = ROOT / "figures"
