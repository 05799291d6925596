"""Sums left of pairs and triples of cuts, 64 rows at a time. It suits yes/no columns.

A cut is a word with a bit per row, several cuts are the AND of their words, and each byte of the
result looks up the sum of the rows that it selects.
"""

import numpy as np

from otr_core.basics.arrays import Floats, Ints
from otr_core.engines.compiled import entry
from otr_core.engines.exact.pace import Pace
from otr_core.engines.exact.problem import Codes
from otr_core.engines.exact.vectors import WIDTH, helper

# It is one call that cannot be cancelled, and holds all triples at once.
MOST_SECONDS = 0.5
MOST_NUMBERS = 10_000_000


def work(rows: float, cuts: int, lanes: int, depth: int) -> float:
    sets = (cuts + 4) ** 3 / 6 if depth == 3 else (cuts + 4) ** 2 / 2
    seconds = 1e-9 * (rows / 64 + 1) * (lanes * (2 * sets + 1500) + 60 * cuts)
    return seconds if seconds < MOST_SECONDS and cuts**depth * lanes < MOST_NUMBERS else np.inf


def sums(bins: Codes, cells: Floats, starts: Ints, lanes: int, depth: int, pace: Pace) -> Floats:
    """(1 + cuts, cuts, lanes, cuts + WIDTH): the table of pairs, then at depth 3 the same among
    the rows left of each cut."""
    cuts = int(starts[-1])
    out = np.zeros((1 + cuts * (depth == 3), cuts, lanes, cuts + WIDTH))
    pace.call(_add_up, bins, cells, starts, np.empty(cuts, np.uint64), np.zeros(8 * 256), out)
    return out


@entry
def _add_up(
    bins: Codes, cells: Floats, starts: Ints, words: Ints, lookup: Floats, out: Floats
) -> None:
    cuts = np.uint64(len(words))
    for start in range(0, len(bins), 64):
        chunk = bins[start : start + 64]
        for view in range(len(starts) - 1):
            for cut in range(starts[view], starts[view + 1]):
                word, code = np.uint64(0), cut - starts[view]
                for row in range(len(chunk)):
                    word |= np.uint64(chunk[row, view] <= code) << np.uint64(row)
                words[cut] = word
        for lane in range(out.shape[2]):
            for row in range(len(chunk)):
                value = cells[lane // WIDTH, start + row, lane % WIDTH]
                base, bit = np.uint64(row // 8 * 256), np.uint64(1 << row % 8)
                for without in range(base, base + bit):
                    lookup[without + bit] = lookup[without] + value
            for table in range(len(out)):
                among = words[table - 1] if table else ~np.uint64(0)
                for two in range(np.uint64(table), cuts):
                    both, target = among & words[two], out[table, two, lane]
                    for three in range(two, cuts):
                        target[three] += _selected(lookup, both & words[three])


@helper
def _selected(lookup: Floats, word: np.uint64) -> float:
    total = -0.0  # the one zero that the compiler may drop
    for byte in range(8):
        total += lookup[np.uint64(256 * byte) + (word >> np.uint64(8 * byte) & np.uint64(255))]
    return total
