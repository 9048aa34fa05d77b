"""Questions that simulation answers: what if the programs change, and does the fit hold?"""
