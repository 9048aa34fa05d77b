"""`python -m siolib`."""

from siolib.cli import main

raise SystemExit(main())
