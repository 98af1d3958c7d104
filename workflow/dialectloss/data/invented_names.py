"""Pronounceable names for the places and words of a simulated survey. They are of no real language."""

from itertools import product

import numpy as np

# Things that dialect questionnaires typically ask about.
CONCEPT_NAMES = (
    *("icicle", "snail", "dragonfly", "tadpole", "scarecrow", "potato", "pumpkin", "dandelion", "firewood", "ladle"),
    *("broom", "attic", "puddle", "drizzle", "rainbow", "dusk", "heel", "freckle", "hiccup", "splinter"),
    *("swing", "marble", "hopscotch", "ladybird", "sparrow", "mole", "acorn", "haystack", "footbridge", "apron"),
)
FIRST_SYLLABLES = ("bel", "dar", "fen", "gor", "hal", "kel", "lun", "mar", "nor", "pel", "ros", "sul", "tam", "vir")
MIDDLE_SYLLABLES = ("a", "e", "i", "o", "u")
LAST_SYLLABLES = ("bek", "dun", "fa", "ki", "lo", "mel", "nu", "ri", "sho", "tal", "vo", "zen")


def invent_names(count: int, rng: np.random.Generator) -> list[str]:
    """Return `count` distinct lowercase names of three syllables, drawn with `rng`."""
    names = ["".join(syllables) for syllables in product(FIRST_SYLLABLES, MIDDLE_SYLLABLES, LAST_SYLLABLES)]
    if count > len(names):
        raise ValueError(f"count is {count}, but the syllables make only {len(names)} names")
    return rng.choice(names, count, replace=False).tolist()
