"""Linear programs as arrays, and the methods that solve them."""

from siolib.base.moved import names_of_old_module

__getattr__ = names_of_old_module(__name__)
