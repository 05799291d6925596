"""The whole question, as JSON-ready data. The app, the command line and Python build the same."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from otr_core.basics.errors import InputError
from otr_core.basics.settings import Condition, Label, Names, Settings
from otr_core.basics.steps import Step, Steps, Timing

SETTINGS_VERSION = 1
NOT_SETTINGS = "This is not a settings file of OTR Advisor, or it is damaged."

Propensity = Literal["randomized"] | dict[str, float | str] | None


class Ban(Settings, frozen=True):
    """The arm is never recommended to a person who meets all of the conditions."""

    arm: Label
    when: tuple[Condition, ...]
    stage: Annotated[int, Meta(ge=1)] = 1


class Also(Settings, frozen=True):
    """A further outcome. With a weight, one of it counts as that much of the main outcome."""

    outcome: str
    better: Literal["higher", "lower"]
    weight: Annotated[float, Meta(ge=0)] | None = None
    event_value: Label | tuple[Label, ...] | None = None


class StageSpec(Settings, frozen=True):
    treatment: str | Names
    covariates: Names  # what is newly known at this stage
    reference: Label | None = None
    propensity: Propensity = None

    @property
    def treatments(self) -> Names:
        return (self.treatment,) if isinstance(self.treatment, str) else self.treatment


class Spec(Settings, frozen=True, kw_only=True):
    """Each field is described in docs/reference.md."""

    outcome: str
    better: Literal["higher", "lower"]
    treatment: str | Names | None = None
    covariates: Names | None = None
    stages: tuple[StageSpec, ...] = ()
    event_value: Label | tuple[Label, ...] | None = None
    event: str | None = None
    competing_value: Label | tuple[Label, ...] | None = None
    horizon: Annotated[float, Meta(gt=0)] | None = None
    measure: Literal["mean_time", "survival"] = "mean_time"
    also: tuple[Also, ...] = ()
    reference: Label | None = None
    propensity: Propensity = None
    population: Literal["everyone", "comparable", "treated"] | None = None
    negative_control: str | None = None
    rule_covariates: Names | None = None
    id: str | None = None
    cluster: str | None = None
    repeats: Literal["join", "together", "different_people"] | None = None
    hidden_rows: Literal["use", "skip"] | None = None
    weight: str | None = None
    period: str | None = None
    group: str | None = None
    subgroups: Names = ()
    prepare: Steps = ()
    timing: dict[str, Timing] = {}
    where: tuple[Condition, ...] = ()
    kinds: dict[str, str] = {}
    recode: dict[str, dict[str, Label | None]] = {}
    labels: dict[str, str] = {}
    units: dict[str, str] = {}
    value_labels: dict[str, dict[str, str]] = {}
    costs: dict[str, float] = {}
    capacity: dict[str, Annotated[float, Meta(ge=0, le=1)]] = {}
    forbid: tuple[Ban, ...] = ()
    min_benefit: Annotated[float, Meta(ge=0)] = 0.0
    require: Literal["proof"] | None = None
    method: str = "auto"
    options: dict[str, Any] = {}
    compare: Names = ()
    folds: Annotated[int, Meta(ge=2, le=20)] = 5
    seed: Annotated[int, Meta(ge=0)] = 0
    evaluate: bool = True

    @classmethod
    def build(cls, **settings: Any) -> "Spec":
        """A checked Spec from Python values; a setting that is None keeps its default."""
        given = {name: _plain(value) for name, value in settings.items() if value is not None}
        if "better" not in given:
            raise InputError("Say which outcome is better.", '`better` is "higher" or "lower".')
        try:
            spec = msgspec.convert(given, cls)
        except msgspec.ValidationError as error:
            raise _unusable(str(error)) from None
        spec._check()
        return spec

    @classmethod
    def from_json(cls, data: bytes | str, **overrides: Any) -> "Spec":
        """Read a settings file; `overrides` that are not None take precedence."""
        try:
            settings = msgspec.json.decode(_without_mark(data), type=dict[str, Any])
        except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
            raise InputError(NOT_SETTINGS, f"It is not a JSON object: {error}.") from None
        if (named := settings.keys() - {"version"}) and named.isdisjoint(cls.__struct_fields__):
            raise InputError(NOT_SETTINGS, f"There is no setting `{min(named)}`.")
        if settings.pop("version", SETTINGS_VERSION) != SETTINGS_VERSION:
            raise InputError("The settings file is from a newer release of OTR Advisor. Upgrade.")
        return cls.build(**settings | {k: v for k, v in overrides.items() if v is not None})

    def to_json(self) -> bytes:
        # The method's name, folds and seed are always written, as their defaults may change.
        fixed = {"method": self.method, "folds": self.folds, "seed": self.seed}
        settings = {"version": SETTINGS_VERSION, **msgspec.to_builtins(self), **fixed}
        return msgspec.json.format(msgspec.json.encode(settings))

    def changed(self, **settings: Any) -> "Spec":
        return self.build(**msgspec.to_builtins(self) | settings)

    @property
    def decisions(self) -> tuple[StageSpec, ...]:
        """The stages; a study with one decision has one."""
        if self.stages:
            return tuple(
                msgspec.structs.replace(stage, propensity=stage.propensity or self.propensity)
                for stage in self.stages
            )
        only = StageSpec(
            self.treatment or (), self.covariates or (), self.reference, self.propensity
        )
        return (only,)

    @property
    def columns(self) -> list[str]:
        """Those with a role in the study."""
        names = [n for stage in self.decisions for n in (*stage.treatments, *stage.covariates)]
        names += [c.column for ban in self.forbid for c in ban.when]
        names += [*self.subgroups, *(condition.column for condition in self.where)]
        names += [further.outcome for further in self.also]
        roles = self.outcome, self.event, self.id, self.weight, self.cluster, self.group
        names += filter(None, [self.period])
        return list(dict.fromkeys([*names, *filter(None, roles)]))

    def _check(self) -> None:
        if self.stages and (self.treatment or self.covariates or self.reference is not None):
            raise InputError(
                "With `stages`, each stage names its treatment, covariates, reference."
            )
        if not all(stage.treatments for stage in self.decisions):
            raise InputError("Name the `treatment` column.")
        if not self.stages and self.covariates is None:
            raise InputError("Name the `covariates`: the columns known before the decision.")
        if self.event is None and (self.horizon is not None or self.measure != "mean_time"):
            raise InputError("A `horizon` needs `event`, the column that marks who had the event.")
        if self.event is None and self.competing_value is not None:
            raise InputError("A `competing_value` needs `event`, the column that holds it.")
        if self.event is not None and any(further.weight for further in self.also):
            raise InputError(
                "A further outcome cannot be weighed into a time until an event. Leave out its "
                "weight, and it is reported beside it."
            )
        if any(ban.stage > len(self.decisions) for ban in self.forbid):
            raise InputError(f"`forbid` names a stage beyond the {len(self.decisions)} there are.")
        for setting in UNSUPPORTED_WITH_STAGES if len(self.stages) > 1 else ():
            if getattr(self, setting):
                raise InputError(f"`{setting}` together with several `stages` is not supported.")


UNSUPPORTED_WITH_STAGES = ("event", "also", "costs", "capacity", "period", "population")


def as_steps(steps: Iterable[Step | Mapping[str, Any]]) -> tuple[Step, ...]:
    try:
        return msgspec.convert(_plain(steps), Steps)
    except msgspec.ValidationError as error:
        raise InputError(
            "The steps cannot be used: one is not filled in rightly.", f"{error}."
        ) from None


def _unusable(complaint: str) -> InputError:
    """msgspec says where the fault is only in its message."""
    fault = "one is missing or unknown"
    if place := re.search(r" - at `\$\.(\w+)", complaint):
        fault = f"`{place[1]}` holds something that it cannot take"
    elif unknown := re.search("unknown field `(.*)`", complaint):
        fault = f"there is no setting “{unknown[1]}”"
    elif missing := re.search("missing required field `(.*)`", complaint):
        fault = f"`{missing[1]}` is missing"
    return InputError(f"The settings cannot be used: {fault}.", f"{complaint}.")


def _without_mark(data: bytes | str) -> str:
    return data.decode("utf-8-sig") if isinstance(data, bytes) else data


def _plain(value: Any) -> Any:
    """NumPy and pandas values, sets and ranges as the built-in types that JSON has."""
    if isinstance(value, Struct):
        value = msgspec.to_builtins(value)
    if isinstance(value, Mapping) or hasattr(value, "to_dict"):
        return {str(_plain(key)): _plain(item) for key, item in value.items()}
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, float) and not math.isfinite(value):
        raise InputError(f"The settings cannot be used: {value} is not a finite number.")
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return [_plain(item) for item in (sorted(value) if isinstance(value, set) else value)]
    return value
