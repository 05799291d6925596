"""Steps that the tables call for. They are only offered: the user confirms each."""

from collections.abc import Mapping, Sequence

from otr_core.basics.steps import Step
from otr_core.columns import Table
from otr_core.steps.lineage import tables_named
from otr_core.steps.proposals import adam, general, qualtrics, redcap
from otr_core.steps.proposals.shapes import Proposal

__all__ = ["Proposal", "for_known_exports", "propose"]


def for_known_exports(tables: Mapping[str, Table], done: Sequence[Step] = ()) -> list[Proposal]:
    """`tables` are as the steps `done` have left them. Other tables cost a look at their names."""
    waiting = _waiting(tables, done)
    found = [each for export in (redcap, qualtrics, adam) for each in export.propose(waiting)]
    return _new(found, done)


def propose(tables: Mapping[str, Table], done: Sequence[Step] = ()) -> list[Proposal]:
    """What a known export needs comes first, as it changes what else is called for."""
    known = for_known_exports(tables, done)
    if any(proposal.reshapes for proposal in known):
        return known
    waiting = {n: t for n, t in _waiting(tables, done).items() if not redcap.is_dictionary(t)}
    return known + _new(general.propose(waiting, done), done) if waiting else known


def _waiting(tables: Mapping[str, Table], done: Sequence[Step]) -> dict[str, Table]:
    drawn_on = {name for step in done for name in tables_named(step)[1:] if name != step.table}
    return {name: table for name, table in tables.items() if name not in drawn_on and len(table)}


def _new(proposals: list[Proposal], done: Sequence[Step]) -> list[Proposal]:
    return [proposal for proposal in proposals if proposal.steps[0] not in done]
