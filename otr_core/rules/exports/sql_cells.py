"""SQL that reads one column as the rule does."""

import re
from collections.abc import Iterable
from functools import cached_property

from otr_core.rules.encoder import Input
from otr_core.rules.exports.dialects import Dialect
from otr_core.rules.exports.expression import Lookup, Test
from otr_core.rules.exports.spellings import Meaning, spellings_of

FIXED_POINT = re.compile(r"-?\d+\.\d+")


class Cell:
    def __init__(self, column: Input, dialect: Dialect) -> None:
        self.dialect, self.name = dialect, dialect.column(column.name)
        self.spellings = spellings_of(column)

    def test(self, test: Test) -> str:
        """True where it is met; false or NULL elsewhere."""
        if self.spellings.kind == "category":
            return self._level_test(test)
        operands = list(map(self.dialect.constant, test.operands))
        if test.test not in ("in", "not in"):
            met = f"{self.number} {test.test} {operands[0]}"
        elif (test.test, operands, test.or_blank) == ("in", [], True):
            return f"{self.number} IS NULL"
        else:
            met = _among(self.number, operands, negate=test.test == "not in")
        return f"({self.number} IS NULL OR {met})" if test.or_blank else met

    def lookup(self, lookup: Lookup) -> str:
        def result(code: Meaning) -> float:
            return lookup.if_blank if code is None else lookup.if_level[int(code)]

        results = {word: result(code) for word, code in self.words.items()}
        known = {word: number for word, number in results.items() if number != lookup.if_blank}
        found = self._case(self.text, known.items(), self.dialect.constant(lookup.if_blank))
        return self._or_if_null(found, result(self.spellings.blank))

    @cached_property
    def number(self) -> str:
        """NULL for a blank."""
        kind, _, numbers, _, blank = self.spellings
        number = self.dialect.filled(kind, self.name)
        if kind == "date":
            number = f"({self.dialect.filled('double', number)} / 86400)"
        number = self._case(number, sorted(numbers.items()), number)
        return self._or_if_null(self._case(self.text, self.words.items(), number), blank)

    @cached_property
    def text(self) -> str:
        text = self.dialect.filled("text", self.name)
        if self._drops_zeros:
            text = self.dialect.filled("without zeros", text)
        if not self.spellings.keeps_case:
            text = self.dialect.filled("lower", text)
        return self.dialect.filled("exact", text)

    @cached_property
    def words(self) -> dict[str, Meaning]:
        """The column's spellings, as `text` gives them."""
        words: dict[str, Meaning] = {}
        for spelling, meaning in self.spellings.words.items():
            word = spelling.replace(" ", "")
            word = _without_zeros(word) if self._drops_zeros else word
            # Some LOWERs know only A to Z.
            lowered = [word.lower(), _ascii_lower(word), _ascii_lower(word.upper())]
            words |= dict.fromkeys([word] if self.spellings.keeps_case else lowered, meaning)
        return words if self.spellings.blank is None else words | {"": self.spellings.blank}

    @cached_property
    def _drops_zeros(self) -> bool:
        """Where the levels are codes, unless that would merge two, such as 1.1 and 1.10."""
        kind, words, codes, *_ = self.spellings
        if kind != "category" or not codes or self.dialect.name == "sqlite":  # it has no such type
            return False
        if any(word != _without_zeros(word) and not FIXED_POINT.fullmatch(word) for word in words):
            return False
        meanings = {(_without_zeros(word), meaning) for word, meaning in words.items()}
        return len(meanings) == len({word for word, _ in meanings})

    def _level_test(self, test: Test) -> str:
        """An unknown level counts as a blank, so only levels that differ from one are listed."""

        def is_met(code: Meaning) -> bool:
            return test.or_blank if code is None else (code in test.operands) == (test.test == "in")

        listed = [word for word, code in self.words.items() if is_met(code) != test.or_blank]
        met = _among(self.text, list(map(self.dialect.constant, listed)), negate=test.or_blank)
        return f"({self.text} IS NULL OR {met})" if is_met(self.spellings.blank) else met

    def _case(
        self, subject: str, pairs: Iterable[tuple[float | str, Meaning]], otherwise: str
    ) -> str:
        constant = self.dialect.constant
        whens = "".join(f" WHEN {constant(old)} THEN {constant(new)}" for old, new in pairs)
        return f"CASE {subject}{whens} ELSE {otherwise} END" if whens else otherwise

    def _or_if_null(self, found: str, if_null: Meaning) -> str:
        if self.spellings.blank is None:
            return found
        return (
            f"CASE WHEN {self.text} IS NULL THEN {self.dialect.constant(if_null)} ELSE {found} END"
        )


def _among(cell: str, listed: list[str], negate: bool) -> str:
    if not listed:
        return f"{cell} IS NOT NULL" if negate else "1 = 0"
    return f"{cell} {'NOT IN' if negate else 'IN'} ({', '.join(listed)})"


def _without_zeros(word: str) -> str:
    return word.rstrip("0").rstrip(".") if "." in word else word


def _ascii_lower(word: str) -> str:
    return re.sub("[A-Z]", lambda capital: capital[0].lower(), word)
