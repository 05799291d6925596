"""Labels: which spellings are the same label, which are blanks, and their order."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from otr_core.basics.arrays import Bools, Floats, Ints
from otr_core.columns.cells import BLANKS, DASHES, Cells, among, cell_text, flags, matches, trimmed
from otr_core.columns.numbers import PLAIN, number_readings

YES = ("1", "yes", "y", "true", "t", "checked", "ja", "oui", "sí", "si", "wahr", "vrai")
NO = ("0", "no", "n", "false", "f", "unchecked", "nein", "non", "falsch", "faux")
SAME_LABEL = (
    (r"[\s\p{Z}\p{Cf}]", ""),
    ("[‘’]", "'"),
    ("[‐–—−]", "-"),
    (r"(\pL)\.$", r"\1"),
    (r"^(-?(?:0|[1-9]\d*))\.0+$", r"\1"),
)
# Labels that read like a missing answer. They raise a question, and decide nothing.
NO_ANSWER = re.compile(
    r"^\W*(missing\b.*|refus(ed|al)\b.*|declined( to .*)?|unk(nown)?|na|n/a|dk|not known|"
    r"(do(n.?t| not)|does ?n.?t) know.*|no (answer|response|data)|lost( to .*)?|"
    r"not (applicable|asked|answered|available|recorded|stated|reported))\W*$",
    re.IGNORECASE,
)
# Case is the meaning in genotypes, AA and Aa, and in codes such as aB.
ALLELES = re.compile(r"(?:([a-z])[/|]?\1\W?)+", re.IGNORECASE)
CASED_CODE = re.compile(r"(?=.{2,4}$).*[a-z][A-Z].*")
MOST_CASED_LABELS = 1_000


def _text(labels: Sequence[str]) -> pa.Array:
    return trimmed(pa.array([cell_text(label) for label in labels], pa.large_string()))


def _folded(text: pa.Array) -> pa.Array:
    """Without what seldom tells labels apart: case, spaces and typography."""
    return pc.utf8_lower(_plain(text))


def _plain(text: pa.Array) -> pa.Array:
    text = pc.utf8_normalize(text, "NFKC")
    if matches(text, r"[^\w-]").any():
        for pattern, replacement in SAME_LABEL:
            text = pc.replace_substring_regex(text, pattern, replacement)
    return text


def yes_no(label: str) -> bool | None:
    """True for a spelling of yes, False for one of no, None for any other label."""
    word = _folded(_text([label]))[0].as_py()
    return True if word in YES else False if word in NO else None


def answers(text: pa.Array) -> Floats:
    """1 or 0 for the labels that mean yes or no in this company, NaN for the others."""
    folded = _folded(text)
    values = np.where(among(folded, YES), 1.0, np.where(among(folded, NO), 0.0, np.nan))
    true, false = among(folded, ("t",)), among(folded, ("f",))
    if not (true.any() and false.any()):  # alone, F is female and T is treatment
        values[true | false] = np.nan
    digits = matches(folded, PLAIN)
    if np.isnan(values[digits]).any():  # beside a 2, the 0 and the 1 are counts or codes
        values[digits] = np.nan
    return values


def _blanks(cells: Cells, known: Sequence[str]) -> Bools:
    text = cells.text
    blank, dash, na = among(text, BLANKS), among(text, DASHES), among(text, ("na",))
    doubtful = dash | among(text, ("missing",))
    others = text.filter(pa.array(~(blank | doubtful | na)))
    if not np.isnan(answers(others)).any() or matches(others, PLAIN).all():
        blank |= (doubtful | na) if len(others) else dash
    else:
        if not matches(others, r"^\++$").any():  # beside "+", "-" is a test result
            blank |= dash
        # Among other codes in capitals, NA is North America or Namibia.
        if not (matches(others, "^[A-Z]{2}$").any() or matches(others, "^[A-Z]{2,5}$").all()):
            blank |= flags(pc.equal(text, "NA"))
    if len(known):
        blank &= ~flags(pc.is_in(text, _text(known)))
    return blank


def _natural_order(text: pa.Array) -> Ints:
    """No before yes, numbers by size, then words with "week 2" before "week 10"."""
    folded = _folded(text)
    answer = answers(text)
    if not np.isnan(answer).any():
        return np.argsort(answer)
    word, digits = pc.extract_regex(folded, r"^(?P<word>\D*)(?P<digits>\d*)").flatten()
    keys = {
        "number": pa.array(np.fmin(*number_readings(text)), from_pandas=True),
        "word": word,
        "digits": pc.utf8_lpad(digits, 20, "0"),
        "whole": folded,
    }
    order = pc.sort_indices(pa.table(keys), [(name, "ascending") for name in keys])
    return np.array(order, dtype=np.int64)


def in_natural_order(labels: Sequence[str]) -> list[str]:
    return [labels[at] for at in _natural_order(_text(labels))]


def case_twins(labels: Sequence[str]) -> Bools:
    """Which labels differ from another one in case alone."""
    plain = _plain(_text(labels))
    spellings = pd.Series(plain.to_pandas()).groupby(pc.utf8_lower(plain).to_pandas())
    return np.array(spellings.transform("nunique") > 1)


def _keys(cells: Cells, known: Sequence[str]) -> pa.Array:
    """Equal for the spellings of one label. Male and MALE are plainly one; AA and Aa are not."""
    plain = _plain(cells.text)
    folded = pc.utf8_lower(plain)
    groups = len(folded.unique())
    if groups == len(plain.unique()) or len(plain) > MOST_CASED_LABELS:
        return folded
    spellings = plain.to_pylist()
    twins = [word for word, twin in zip(spellings, case_twins(spellings), strict=True) if twin]
    apart = [
        word
        for word in twins
        if CASED_CODE.fullmatch(word)
        or (ALLELES.fullmatch(word) and not (word.islower() or word.isupper()))
    ]
    if apart:  # beside Aa, also BB and bb
        apart += filter(ALLELES.fullmatch, twins)
    elif groups == 1 and len(twins[0]) <= 2 and yes_no(twins[0]) is None:
        apart = twins  # as one label, they would say nothing
    apart += [level for level, twin in zip(known, case_twins(known), strict=True) if twin]
    return pc.if_else(pc.is_in(folded, _folded(_text(apart))), plain, folded)


def as_labels(column: pd.Series, known: Sequence[str] = ()) -> pd.Categorical:
    """The column's labels as they stand in the file, each in its commonest spelling.

    A label among `known`, the levels seen in training, is never taken for a blank.
    """
    if column.dtype.kind in "iuf":  # each number has one spelling, which saves most of the work
        codes, numbers = pd.factorize(column, sort=True)
        names = [cell_text(number) for number in numbers.to_numpy()]
        return pd.Categorical.from_codes(codes, pd.Index(names, dtype="str"))
    cells = Cells.of(column)
    cells = cells.without(_blanks(cells, known))
    answer = answers(cells.text)
    keys = _keys(cells, known)
    if (answer == 1).any() and (answer == 0).any():
        keys = pc.coalesce(pa.array(answer, from_pandas=True).cast(keys.type), keys)
    group = np.array(keys.dictionary_encode().indices, dtype=np.int64)

    spelling = np.array(pc.rank(cells.text, tiebreaker="dense"), dtype=np.int64)
    uses = np.bincount(spelling, cells.counts())[spelling]
    ranked = np.lexsort((spelling, -uses, group))
    names = cells.text.take(ranked[np.unique(group[ranked], return_index=True)[1]])

    order = _natural_order(names)
    codes = np.append(np.argsort(order)[group], -1)[cells.codes]
    return pd.Categorical.from_codes(codes, pd.Index(pd.array(names.take(order), dtype="str")))


def label_counts(labels: pd.Categorical) -> Ints:
    """How many rows hold each label."""
    return np.bincount(labels.codes + 1, minlength=len(labels.categories) + 1)[1:]


def _only_match(keys: pa.Array, known: pa.Array) -> Ints:
    """For each key, the position of the one known key that equals it; -1 for none or several."""
    candidates = pd.Series(known.to_pandas()).dropna().drop_duplicates(keep=False)
    found = pd.Index(candidates).get_indexer(keys.to_pandas())
    return np.append(candidates.index.to_numpy(np.int64), -1)[found]


def _sizes(text: pa.Array) -> pa.Array:
    """The number that a label spells, where that is beyond doubt and exact as a float."""
    point, comma = number_readings(text)
    size = np.fmin(point, comma)
    return pa.array(size, mask=(size != np.fmax(point, comma)) | (np.abs(size) >= 2.0**53))


def match_labels(labels: Sequence[str], known: Sequence[str]) -> Ints:
    """Each label's index among the known ones, or -1.

    An exact match wins; then one up to case and spaces, as a number, or as a yes or no.
    """
    text, levels = _text(labels), _text(known)
    found = np.full(len(text), -1, np.int64)
    for key in (trimmed, _folded, _sizes, lambda some: pa.array(answers(some))):
        if (found < 0).any():
            found = np.where(found < 0, _only_match(key(text), key(levels)), found)
    return found
