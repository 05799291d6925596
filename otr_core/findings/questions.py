"""What the data leave open. Nothing is fitted until each question has its answer in the Spec."""

import json
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct

from otr_core.basics.errors import InputError
from otr_core.basics.spec import Spec
from otr_core.findings.base import Finding

MOST_IN_A_MESSAGE = 6


class Answer(Struct, frozen=True):
    label: str
    settings: dict[str, Any]  # dictionaries add to the Spec's own; other values replace them
    how: str = ""  # in place of the settings, where they would be long

    def applied_to(self, spec: Spec) -> Spec:
        return Spec.build(**self.merged_with(msgspec.to_builtins(spec)))

    def merged_with(self, settings: dict[str, Any]) -> dict[str, Any]:
        return _merged(settings, self.settings)

    def changes_meaning(self, settings: dict[str, Any]) -> bool:
        """Whether it names the first event, so that `better` was said of something else."""
        return "event_value" in self.settings and settings.get("event_value") is None

    @property
    def instruction(self) -> str:
        return self.how or ", ".join(
            f"`{name}`: {json.dumps(msgspec.to_builtins(value), ensure_ascii=False)}"
            for name, value in self.settings.items()
        )


class Question(Struct, frozen=True):
    finding: Finding  # its message ends by asking
    answers: tuple[Answer, ...]

    @property
    def with_instructions(self) -> str:
        ways = (f"  - {answer.label}: {answer.instruction}" for answer in self.answers)
        return "\n".join([self.finding.message, *ways])


class OpenQuestions(InputError):
    """The app shows these with buttons; elsewhere the message names the settings that answer."""

    def __init__(self, questions: Sequence[Question]) -> None:
        self.questions = tuple(questions)
        parts = [question.with_instructions for question in self.questions[:MOST_IN_A_MESSAGE]]
        if len(self.questions) > MOST_IN_A_MESSAGE:
            parts.append(f"Further questions follow: {len(self.questions) - MOST_IN_A_MESSAGE}.")
        super().__init__("\n".join(parts))

    @property
    def plain(self) -> str:
        return self.questions[0].finding.message

    def __reduce__(self) -> tuple[Any, ...]:
        return OpenQuestions, (self.questions,)


def _merged(old: Any, new: Any) -> Any:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return old | {key: _merged(old.get(key), value) for key, value in new.items()}
