"""Finds the arms that settings name."""

from collections.abc import Sequence

from otr_core.basics.errors import InputError
from otr_core.basics.spec import Label
from otr_core.columns import match_labels


def arm_index(label: Label, arms: Sequence[str], setting: str) -> int:
    index = int(match_labels([str(label)], arms)[0])
    if index < 0:
        known = ", ".join(f"“{arm}”" for arm in arms)
        raise InputError(f"`{setting}` names “{label}”, which is not an arm. The arms are {known}.")
    return index
