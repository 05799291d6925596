"""The rule as users hold it. The exports read a `FittedRule`, so `export` is added above both."""

from pathlib import Path

from otr_core.rules import exports, file
from otr_core.rules.fitted import FittedRule


class Rule(FittedRule, frozen=True, eq=False):
    """A fitted rule that can also be written out, to work without the app."""

    def export(self, format: str, stage: int = 1, dialect: str = "sqlite") -> bytes:
        """One stage as "html", "sql", "python" or "joblib". See docs/handover.md."""
        return exports.export(self, format, stage, dialect)


def load_rule(source: str | Path | bytes, name: str = "The rule file") -> Rule:
    """Open a saved rule from its path or its bytes. Nothing in the file is ever run."""
    if not isinstance(source, bytes):
        name, source = f"“{Path(source).name}”", file.read(Path(source))
    return Rule.from_bytes(source, name)
