"""Learn the distribution of an optimization problem's hidden objective from its decisions."""

import lazy_loader

from siolib.base import __version__ as __version__

# The names in __init__.pyi load on first use, so the command catches Ctrl-C from its first moment.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
