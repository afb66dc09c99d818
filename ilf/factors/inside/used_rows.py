"""Many pairs at once, each in the rows that it uses."""

import numpy as np

#: Pairs are taken in batches of about this many cells, which stay in the cache.
_CELLS_AT_ONCE = 2**17


def in_batches(pairs: np.ndarray, n_rows: int) -> list[np.ndarray]:
    """Some pairs' numbers, a few at a time."""
    step = max(_CELLS_AT_ONCE // max(n_rows, 1), 1)
    return [pairs[start : start + step] for start in range(0, len(pairs), step)]


class UsedRows:
    """Moves the rows that each pair uses to the front. Rows of weight 0 fill up the shorter ones.

    Attributes
    ----------
    weights : (pairs, the most rows that one uses).
    """

    def __init__(self, is_used: np.ndarray, weights: np.ndarray) -> None:
        """From a mask of shape (pairs, rows), and each row's weight."""
        self._shape = is_used.shape
        self._is_whole = bool(is_used.all())
        if self._is_whole:
            self.weights = np.broadcast_to(weights, is_used.shape)
            return
        self._used = np.flatnonzero(is_used)
        starts = np.arange(len(is_used) + 1) * is_used.shape[1]
        counts = np.diff(np.searchsorted(self._used, starts))
        self._is_filled = np.arange(counts.max()) < counts[:, None]
        self._cells = starts[:-1, None].repeat(counts.max(), axis=1)
        self._cells[self._is_filled] = self._used
        self.weights = weights.take(self._cells - starts[:-1, None]) * self._is_filled

    def take(self, values: np.ndarray) -> np.ndarray:
        """From (pairs, rows) to the shape of `weights`."""
        return values if self._is_whole else values.take(self._cells)

    def in_all_rows(self, values: np.ndarray) -> np.ndarray:
        """The other way, with 0 in the rows that are not used."""
        if self._is_whole:
            return values
        spread = np.zeros(self._shape, dtype=values.dtype)
        spread.ravel()[self._used] = values[self._is_filled]
        return spread
