"""Random draws inside compiled kernels, from a state that each tree seeds."""

import numpy as np

from ..compiled import compile_inline


@compile_inline
def draw_integer(rng_state: np.ndarray, limit: int) -> int:
    """Return a random integer below `limit`, from the high bits of Knuth's 64-bit linear congruential generator."""
    rng_state[0] = rng_state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return int(np.uint32(rng_state[0] >> np.uint64(32))) * limit >> 32


@compile_inline
def shuffle_prefix(rng_state: np.ndarray, items: np.ndarray, count: int) -> None:
    """Move a random sample of `count` items to the front, by a partial Fisher-Yates shuffle."""
    for position in range(count):
        other = position + draw_integer(rng_state, len(items) - position)
        items[position], items[other] = items[other], items[position]
