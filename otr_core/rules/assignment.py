"""The best arm for each person under hard limits: an integer program. It knows only matrices."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, OptimizeResult, linprog, milp, minimize

from otr_core.basics.arrays import Bools, Floats, Ints
from otr_core.basics.errors import InputError

MOVES_AT_FIRST = 3000
WHOLE_MOVES = 200  # how many the search in whole people may choose from
MOST_NODES = 300  # of that search; a limit in seconds would make the list depend on the machine
TIED = 1e-9  # as a share of the widest gap between two arms
TOO_FEW = "The seats or the budget are too few for the people who may have no other arm."


class Limits(NamedTuple):
    """Summed over people, usage[group, arm] must stay within `room`."""

    usage: Floats  # (groups, arms, limits)
    room: Floats  # (limits,)
    group: Ints  # (people,)

    def used(self, arm: Ints) -> Floats:
        return self.usage[self.group, arm].sum(0)

    def hold(self, arm: Ints) -> bool:
        return bool((self.used(arm) <= self.room + 1e-9 * (1 + abs(self.room))).all())


class Assignment(NamedTuple):
    arm: Ints  # (people,)
    # (people,) People who share a number can swap arms without changing the total or any usage.
    tie: Ints


def best_assignment(net: Floats, limits: Limits, default: int = 0) -> Assignment:
    """Maximizes total `net` (people, arms; −∞ is closed). Where nothing is gained, `default`.

    Approximate prices settle most people, and HiGHS places the rest. Its dual prices then prove
    the settled ones right, or more are handed to it. If that splits a few people between arms, a
    search in whole people follows, over the moves that cost least: all of them, in a small case.
    """
    if not len(net):
        return Assignment(*np.zeros((2, 0), np.int64))
    net = net - net.max(1, keepdims=True)
    net = net / (-net[np.isfinite(net)].min() or 1)
    net = (net - 10 * TIED * (np.arange(net.shape[1]) != default)).round(12)
    if limits.hold(wish := net.argmax(1)):
        return Assignment(wish, np.arange(len(net)))
    # People with the same values, as in one leaf of a tree, are one kind.
    first, kind = distinct_rows(np.c_[limits.group, net])
    scale = np.maximum(abs(limits.usage).max((0, 1)), 1e-300)
    scaled = Limits(limits.usage / scale, limits.room / scale, limits.group[first])
    problem = _Problem(net[first], np.bincount(kind), scaled)
    counts, prices = problem.relaxed()
    if abs(counts - counts.round()).max() > 1e-7:
        counts = problem.whole(counts, prices)
    counts = counts.round()
    arm, cells = np.empty(len(net), np.int64), np.nonzero(counts)
    arm[np.argsort(kind, kind="stable")] = np.repeat(cells[1], counts[cells].astype(np.int64))
    if not limits.hold(arm):
        raise InputError("The limits could not be met exactly. Round the amounts of money.")
    # At the prices, those who are torn between the same arms gain alike from each.
    torn = problem.regret(prices) <= TIED
    apart = np.where(((counts > 0) & ~torn).any(1), np.arange(len(first)), -1)
    return Assignment(arm, distinct_rows(np.c_[scaled.group, apart, torn])[1][kind])


def distinct_rows(table: np.ndarray) -> tuple[Ints, Ints]:
    """The first row of each kind, and each row's kind. Kinds go by content, not by row order."""
    cells = np.ascontiguousarray(table + 0)  # −0.0 becomes 0.0
    packed = cells.view(np.dtype((np.void, cells.itemsize * cells.shape[1])))[:, 0]
    return np.unique(packed, return_index=True, return_inverse=True)[1:]


class _Problem(NamedTuple):
    """A move takes people of one kind from their `start` arm to another."""

    net: Floats  # (kinds, arms)
    sizes: Ints
    limits: Limits

    def priced(self, prices: Floats) -> Floats:
        return self.net - (self.limits.usage @ prices)[self.limits.group]

    def regret(self, prices: Floats) -> Floats:
        priced = self.priced(prices)
        return priced.max(1, keepdims=True) - priced

    def rough_prices(self) -> Floats:
        """By descent on the dual, which is nearly smooth when the kinds are many."""
        usage, room, group = self.limits
        kinds, people = np.arange(len(self.net)), self.sizes.sum()

        def dual(prices: Floats) -> tuple[float, Floats]:
            priced = self.priced(prices)
            arm = priced.argmax(1)
            value = self.sizes @ priced[kinds, arm] + prices @ room
            return value / people, (room - self.sizes @ usage[group, arm]) / people

        free = np.zeros(len(room))
        if self.net.size <= MOVES_AT_FIRST:
            return free
        bounds, options = [(0, 1000)] * len(room), {"maxfun": 60}
        return minimize(dual, free, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x

    def relaxed(self) -> tuple[Floats, Floats]:
        """The best (kinds, arms) counts if people could be split, and each limit's price."""
        regret, size = self.regret(self.rough_prices()), MOVES_AT_FIRST
        start, offered = regret.argmin(1), np.zeros(regret.shape, bool)
        while True:
            offered |= _cheapest(regret, start, size)
            loss, rows, bounds = self._program(start, offered)
            options = {"dual_feasibility_tolerance": TIED / 10, "presolve": False}
            found = linprog(loss, rows, bounds, method="highs-ds", options=options)
            if found.success:
                prices = -found.ineqlin.marginals[: len(self.limits.room)]
                regret = self.regret(prices)
                if (np.where(offered, regret, np.inf).min(1) <= TIED / 2).all():
                    return self._counts(start, offered, found), prices
            elif offered.sum() == np.isfinite(self.net).sum():
                raise InputError(TOO_FEW)
            size *= 2

    def whole(self, split: Floats, prices: Floats) -> Floats:
        regret, start, size = self.regret(prices), split.argmax(1), WHOLE_MOVES
        while True:
            offered = _cheapest(regret, start, size) | (split > 1e-7)
            loss, rows, bounds = self._program(start, offered)
            found = milp(
                1e3 * loss,  # HiGHS stops at an absolute gap of 1e-6
                constraints=LinearConstraint(rows, ub=bounds),
                integrality=np.ones(len(loss)),
                bounds=Bounds(0, np.inf),
                options={"mip_rel_gap": 0, "node_limit": MOST_NODES},
            )
            if found.x is not None:
                return self._counts(start, offered, found)
            if offered.sum() == np.isfinite(self.net).sum():
                raise InputError(TOO_FEW)
            size *= 4

    def _program(self, start: Ints, offered: Bools) -> tuple[Floats, sparse.csr_array, Floats]:
        """Each move's loss; then a row per limit and per kind that can move, with their bounds."""
        (usage, room, group), (kind, arm) = self.limits, _moves(start, offered)
        movers, mover = np.unique(kind, return_inverse=True)
        change = usage[group[kind], arm] - usage[group[kind], start[kind]]
        leaving = sparse.csr_array((np.ones(len(kind)), (mover, np.arange(len(kind)))))
        rows = sparse.vstack([sparse.csr_array(change.T), leaving], format="csr")
        bounds = np.r_[room - self.sizes @ usage[group, start], self.sizes[movers]]
        return self.net[kind, start[kind]] - self.net[kind, arm], rows, bounds

    def _counts(self, start: Ints, offered: Bools, found: OptimizeResult) -> Floats:
        counts = np.zeros(self.net.shape)
        counts[_moves(start, offered)] = found.x
        counts[np.arange(len(start)), start] = self.sizes - counts.sum(1)
        return counts


def _moves(start: Ints, offered: Bools) -> tuple[Ints, Ints]:
    kind, arm = np.nonzero(offered & (np.arange(offered.shape[1]) != start[:, None]))
    if not len(kind):
        raise InputError(TOO_FEW)
    return kind, arm


def _cheapest(regret: Floats, start: Ints, count: int) -> Bools:
    """(kinds, arms) the start, and that many open moves from it."""
    ranked = regret.copy()
    ranked[np.arange(len(start)), start] = -1
    last = min(len(start) + count, ranked.size) - 1
    offered = np.zeros(ranked.size, bool)
    offered[np.argpartition(ranked, last, axis=None)[: last + 1]] = True
    return offered.reshape(ranked.shape) & np.isfinite(ranked)
