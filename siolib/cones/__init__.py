"""What a decision reveals: the cone of objectives under which it is optimal."""

from siolib.base.moved import names_of_old_module

__getattr__ = names_of_old_module(__name__)
