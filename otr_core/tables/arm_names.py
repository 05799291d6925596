"""A setting may name an arm by its value in the table, or by what the user calls it."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from otr_core.basics.errors import InputError
from otr_core.basics.spec import Label, Spec
from otr_core.columns import match_labels
from otr_core.rules.programs import Programs
from otr_core.tables.source import Source
from otr_core.tables.treatment import read_arms

Renaming = Mapping[str, str]


def arm_names(source: Source, treatment: Sequence[str]) -> dict[str, str]:
    """From each arm and program as the table has it to its name, where the two differ."""
    columns, wording = tuple(map(source.name, treatment)), source.wording
    if not any(name in wording.labels or name in wording.value_labels for name in columns):
        return {}
    try:
        arms = read_arms(source, columns)
    except InputError:  # reading the study says why
        return {}
    before, after = (
        (*programs.arms, *programs.names, *programs.columns)
        for programs in (arms.as_written, Programs.of(arms.treatment, arms.labels))
    )
    return {old: new for old, new in zip(before, after, strict=True) if old != new}


def renamed(label: Label, names: Renaming) -> Label:
    found = match_labels([str(label)], list(names))[0] if names else -1
    return label if found < 0 else list(names.values())[found]


def with_arms_renamed(settings: dict[str, Any], by_stage: Sequence[Renaming]) -> dict[str, Any]:
    """`settings` are a Spec's fields as plain data, perhaps not yet all."""

    def of_stage(stage: dict[str, Any], names: Renaming) -> dict[str, Any]:
        changed = dict(stage)
        for setting in ("propensity", "costs", "capacity"):
            if isinstance(by_arm := stage.get(setting), dict):
                changed[setting] = {renamed(arm, names): one for arm, one in by_arm.items()}
        for setting in ("reference", "arm"):
            if stage.get(setting) is not None:
                changed[setting] = renamed(stage[setting], names)
        return changed

    def at(number: int) -> Renaming:
        return by_stage[number - 1] if number <= len(by_stage) else {}

    changed = of_stage(settings, at(1))
    if stages := settings.get("stages"):
        changed["stages"] = [of_stage(stage, at(n)) for n, stage in enumerate(stages, 1)]
    if bans := settings.get("forbid"):
        changed["forbid"] = [of_stage(ban, at(ban.get("stage", 1))) for ban in bans]
    return changed


def by_arm_names(source: Source, spec: Spec) -> Spec:
    """The settings as a study holds them: every arm goes by its name."""
    names = [arm_names(source, stage.treatments) for stage in spec.decisions]
    if not any(names):
        return spec
    if spec.stages and isinstance(spec.propensity, dict):  # shared by arms that now differ
        spec = spec.changed(stages=spec.decisions, propensity=None)
    return Spec.build(**with_arms_renamed(msgspec.to_builtins(spec), names))
