"""Speed, memory and accuracy beside the peers: `make bench`. A file measures one part."""

import sys
from pathlib import Path

# Some parts use the notebooks' simulated worlds and baselines.
sys.path.append(str(Path(__file__).resolve().parents[1] / "notebooks"))
