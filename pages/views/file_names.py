"""A download's name says what it is, and which table, rule and seats it was made for."""

import re

from otr_core.rules.library import file_stem
from otr_core.rules.offer import Offer

ENDING = re.compile(r"\.(csv|tsv|txt|xlsx|parquet|z?sav|dta|sas7bdat|xpt|otr)(\.gz)?\b", re.I)
LONGEST = 200  # bytes; file systems allow 255


def stem(name: str) -> str:
    """Of a file, a library rule or an example, whose own name may hold a dot."""
    return file_stem(ENDING.sub("", name).removesuffix(" (opened)"))


def file_name(
    what: str, ending: str, table: str = "", rule: str = "", offer: Offer | None = None
) -> str:
    """Such as "advice for autumn by desk, seats 25 tutoring.csv"."""
    parts = [f"{word} {stem(name)}" for word, name in (("for", table), ("by", rule)) if name]
    name = ", ".join([" ".join([what, *parts]), *(_terms(offer) if offer else ())])
    return name.encode()[:LONGEST].decode(errors="ignore") + ending


def _terms(offer: Offer) -> list[str]:
    seats = ", ".join(f"{count} {file_stem(str(arm))}" for arm, count in offer.seats.items())
    terms = [f"seats {seats}"] if seats else []
    if offer.budget is not None:
        terms.append(f"budget {offer.budget:.12g}")
    if offer.lottery:
        terms.append(f"lottery {100 * offer.lottery:.0f} in 100")
    return terms
