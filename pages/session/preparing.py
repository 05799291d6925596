"""The visitor's raw files, and the steps that make them into the table."""

from collections.abc import Sequence
from dataclasses import dataclass

from otr_core.basics.errors import InputError
from otr_core.basics.steps import Step
from otr_core.columns import Table
from otr_core.steps.running import Worked


@dataclass(frozen=True, eq=False)
class Bench:
    files: dict[str, Table]
    worked: Worked
    undone: tuple[Step, ...] = ()  # the next to redo comes first
    problem: str = ""  # why that one could not be done on new files

    @classmethod
    def of(cls, files: dict[str, Table], steps: Sequence[Step] = ()) -> "Bench":
        """Steps that these files do not allow wait to be redone."""
        worked = Worked.start(files, steps)
        for at, step in enumerate(steps):
            try:
                worked = worked.then(step, steps[at + 1 :])
            except InputError as error:
                cause = error.plain
                return cls(files, worked if at else Worked.start(files), tuple(steps[at:]), cause)
        return cls(files, worked)

    def with_steps(self, steps: tuple[Step, ...]) -> "Bench":
        """Raises if one cannot be done. Those that are done already are not done again."""
        worked, planned = self.worked, (*self.worked.steps, *self.undone)
        is_on_the_way = planned[: len(steps)] == steps
        while worked.earlier is not None and worked.steps != steps[: len(worked.steps)]:
            worked = worked.earlier
        if not worked.steps and (self.problem or not is_on_the_way):
            worked = Worked.start(self.files, steps)
        for at in range(len(worked.steps), len(steps)):
            worked = worked.then(steps[at], steps[at + 1 :])
        return Bench(self.files, worked, planned[len(steps) :] if is_on_the_way else ())
