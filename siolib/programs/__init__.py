"""Forward problems: given an objective, what is decided?"""

from siolib.base.moved import names_of_old_module

__getattr__ = names_of_old_module(__name__)
