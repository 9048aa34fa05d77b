"""Forward problems: given an objective, what is decided?"""
