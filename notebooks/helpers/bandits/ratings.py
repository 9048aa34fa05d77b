"""MovieLens as a bandit: films are arms, and a reward is one of a film's real ratings.

The ratings are GroupLens's (Harper and Konstan 2015), as distributed in the R package dslabs.
"""

from typing import NamedTuple

import numpy as np

from helpers.bandits.worlds import World, random_offers
from siolib.base.arrays import Floats, Seed, generator
from siolib.studies.sources import r_data

GENRES = ("Action", "Comedy", "Crime", "Drama", "Romance", "Sci-Fi", "Thriller")


class Films(NamedTuple):
    features: Floats  # (films, 9) a constant, decades since 1995, and the genres
    ratings: list[Floats]

    @classmethod
    def most_rated(cls, count: int) -> "Films":
        table = r_data("dslabs", "movielens")
        by_film = table.groupby("movieId")
        order = by_film.size().sort_values(ascending=False, kind="stable").index[:count]
        about = by_film[["year", "genres"]].first().loc[order]
        genres = [about["genres"].astype(str).str.contains(genre) for genre in GENRES]
        features = np.column_stack([np.ones(count), (about["year"] - 1995) / 10, *genres])
        ratings = [by_film.get_group(film)["rating"].to_numpy(dtype=float) for film in order]
        return cls(features.astype(float), ratings)

    def take(self, rows: slice) -> "Films":
        return Films(self.features[rows], self.ratings[rows])

    def world(self, seed: Seed, *, arms: int = 50, rounds: int = 2000, offered: int = 10) -> World:
        """Some of the films, at random. Their ratings are drawn with replacement."""
        rng = generator(seed)
        films = rng.choice(len(self.ratings), arms, replace=False)
        rewards = np.column_stack([rng.choice(self.ratings[film], rounds) for film in films])
        expected = np.array([self.ratings[film].mean() for film in films])
        offers = random_offers(rng, rounds, arms, offered)
        return World(self.features[films], offers, rewards, expected)
