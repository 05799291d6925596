"""Prints the choice of an arm as one SQL expression."""

import re
from collections.abc import Callable
from functools import partial, reduce

from sqlglot import exp, parse_one

from otr_core.rules.exports.expression import Apply, Best, Choice, Expression, Named, Test, Value
from otr_core.rules.exports.spellings import Spellings

# How to read the cell `x`, or work on the number `x`; then where a dialect needs its own way.
USUAL = {
    "number": "CAST(x AS DOUBLE)",
    "text": "LOWER(REPLACE(CAST(x AS VARCHAR(400)), ' ', ''))",
    "cased text": "REPLACE(CAST(x AS VARCHAR(400)), ' ', '')",
    "date": "EXTRACT(EPOCH FROM CAST(x AS TIMESTAMP))",  # seconds since 1970
    "tanh": "TANH(x)",
}
WITHOUT_TANH = "(SIGN(x) * (1 - 2 / (EXP(2 * LEAST(ABS(x), 25)) + 1)))"
OWN: dict[str, dict[str, str]] = {
    "sqlite": {
        # SQLite would turn an empty text or "NA" into 0.
        "number": "CASE WHEN x GLOB '*[0-9]*' THEN x * 1.0 END",
        "date": "STRFTIME('%s', x)",
    },
    "mysql": {
        "cased text": "CAST(REPLACE(CAST(x AS CHAR(400)), ' ', '') AS BINARY)",
        "date": "TIMESTAMPDIFF(SECOND, '1970-01-01', x)",
        "tanh": WITHOUT_TANH,
    },
    "tsql": {
        "text": "LOWER(REPLACE(CAST(x AS NVARCHAR(400)), ' ', ''))",
        "cased text": "REPLACE(CAST(x AS NVARCHAR(400)), ' ', '') COLLATE Latin1_General_BIN2",
        "date": "DATEDIFF_BIG(SECOND, '1970-01-01', x)",
        "tanh": WITHOUT_TANH,
    },
    "oracle": {"date": "ROUND((CAST(x AS DATE) - DATE '1970-01-01') * 86400)"},
    "bigquery": {"date": "UNIX_SECONDS(CAST(x AS TIMESTAMP))"},
    "databricks": {"date": "TIMESTAMPDIFF(SECOND, TIMESTAMP '1970-01-01', CAST(x AS TIMESTAMP))"},
}
OPERATORS: dict[str, Callable[..., exp.Expr]] = {
    **{"<": exp.LT, "<=": exp.LTE, ">": exp.GT, ">=": exp.GTE},
    **{"and": exp.And, "or": exp.Or, "+": exp.Add, "*": exp.Mul},
}


def sql_text(arm: Expression, columns: dict[str, Spellings], dialect: str) -> str:
    return _Printer(columns, dialect).tree(arm).sql(dialect, copy=False)


class _Printer:
    def __init__(self, columns: dict[str, Spellings], dialect: str) -> None:
        self.columns, self.dialect = columns, dialect
        forms = USUAL | OWN.get(dialect, {})
        self.forms = {name: parse_one(form, dialect=dialect) for name, form in forms.items()}

    def tree(self, node: Expression) -> exp.Expr:
        match node:
            case Value(column):
                return self.number(column)
            case Test(column) if self.columns[column].kind == "category":
                return self.level_test(node)
            case Test():
                return self.number_test(node)
            case Apply("tanh", (argument,)):
                return self.filled("tanh", self.tree(argument))
            case Apply("max", arguments):
                # No argument is NULL, so SQLGlot's guards would only repeat them all.
                name = "MAX" if self.dialect == "sqlite" else "GREATEST"
                return exp.Anonymous(this=name, expressions=list(map(self.tree, arguments)))
            case Apply(operator, arguments):
                return _chain(operator, *map(self.tree, arguments))
            case Choice(branches, otherwise):
                pairs = [(self.tree(when), self.tree(then)) for when, then in branches]
                return _case(None, pairs, self.tree(otherwise))
            case Best(labels, scores):
                pairs = list(zip(map(self.tree, scores[:-1]), map(self.tree, labels), strict=False))
                return _case(self.tree(Apply("max", scores)), pairs, self.tree(labels[-1]))
            case Named(_, expression):
                return self.tree(expression)
        assert isinstance(node, float | str)
        return self.constant(node)

    def constant(self, value: float | str | None) -> exp.Expr:
        if value is None:
            return exp.Null()
        if isinstance(value, str):
            return exp.National(this=value) if self.dialect == "tsql" else exp.Literal.string(value)
        # Without an exponent, most databases take a fraction for a decimal of limited precision.
        digits = repr(value) if "e" in repr(value) else f"{value!r}e0"
        whole = value.is_integer() and abs(value) < 1e9
        return exp.Literal(this=str(int(value)) if whole else digits, is_string=False)

    def filled(self, form: str, x: exp.Expr) -> exp.Expr:
        return self.forms[form].transform(lambda n: x.copy() if isinstance(n, exp.Column) else n)

    def cell(self, column: str, form: str) -> exp.Expr:
        name: exp.Expr = exp.to_identifier(column, quoted=True)
        if self.dialect == "sqlite":  # in double quotes, a missing column would pass for a text
            name = exp.Var(this=name.sql("mysql"))
        return self.filled(form, name)

    def number(self, column: str) -> exp.Expr:
        kind, words, numbers, _ = self.columns[column]
        number = self.cell(column, kind)
        if kind == "date":
            seconds = exp.cast(number, "double")
            number = exp.Paren(
                this=exp.Div(this=seconds, expression=self.constant(86400.0), typed=True)
            )
        if numbers:
            pairs = [(self.constant(old), self.constant(new)) for old, new in numbers.items()]
            number = _case(number.copy(), pairs, number)
        if words:
            texts = self.folded(column).items()
            pairs = [(self.constant(old), self.constant(new)) for old, new in texts]
            number = _case(self.text(column), pairs, number)
        return number

    def text(self, column: str) -> exp.Expr:
        spellings = self.columns[column]
        text = self.cell(column, "cased text" if spellings.keeps_case else "text")
        if "" not in spellings.words:
            return text
        return exp.Coalesce(this=text, expressions=[self.constant("")])

    def folded(self, column: str) -> dict[str, str | float | None]:
        """The column's spellings as the "text" form gives them. Some LOWERs know only A to Z."""
        lowers = (str.lower, partial(re.sub, "[A-Z]", lambda capital: capital[0].lower()))
        words = self.columns[column].words.items()
        if self.columns[column].keeps_case:
            return {word.replace(" ", ""): means for word, means in words}
        return {lower(word.replace(" ", "")): means for word, means in words for lower in lowers}

    def level_test(self, node: Test) -> exp.Expr:
        """An unknown level counts as a blank, so only levels that differ from one are listed."""
        listed = [
            word
            for word, level in self.folded(node.column).items()
            if level is not None
            and ((level in node.operands) == (node.test == "in")) != node.or_blank
        ]
        text = self.text(node.column)
        return self.guarded(text, self.among(text, listed, node.or_blank), node.or_blank)

    def number_test(self, node: Test) -> exp.Expr:
        number = self.number(node.column)
        if node.test in OPERATORS:
            met = _chain(node.test, number.copy(), self.constant(node.operands[0]))
        elif node.operands or (node.test, node.or_blank) != ("in", True):
            met = self.among(number, list(node.operands), node.test == "not in")
        else:
            return number.is_(exp.Null())
        return self.guarded(number, met, node.or_blank)

    def among(self, cell: exp.Expr, listed: list, negate: bool) -> exp.Expr:
        if not listed:
            return cell.is_(exp.Null()).not_() if negate else parse_one("1 = 0")
        met = cell.isin(*map(self.constant, listed))
        return met.not_() if negate else met

    @staticmethod
    def guarded(cell: exp.Expr, met: exp.Expr, or_blank: bool) -> exp.Expr:
        return _chain("or", cell.is_(exp.Null()), met) if or_blank else met


def _chain(operator: str, *operands: exp.Expr) -> exp.Expr:
    joined = reduce(lambda left, right: OPERATORS[operator](this=left, expression=right), operands)
    return exp.Paren(this=joined)


def _case(
    subject: exp.Expr | None, pairs: list[tuple[exp.Expr, exp.Expr]], otherwise: exp.Expr
) -> exp.Expr:
    branches = [exp.If(this=when, true=then) for when, then in pairs]
    return exp.Case(this=subject, ifs=branches, default=otherwise)
