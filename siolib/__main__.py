"""`python -m siolib`."""

from siolib.cli import console

raise SystemExit(console())
