"""Shows the user's words as text.

Streamlit reads most strings as Markdown, in which a column's name could be a link or an image.
Anything that may hold a name, a label or a message about one goes through this module.
"""

import re
from collections.abc import Iterable
from html import escape
from typing import Literal

import pandas as pd
import streamlit as st

from otr_core.findings import Finding
from pages.views.setting_names import in_screen_words

Tone = Literal["good", "info", "warning", "serious"]

HARMLESS = re.compile(r"(?!.*(www\.|--|<|>))[\w“][\w ,.()+%'=/?“”−–-]*", re.IGNORECASE)


def literal(text: object) -> str:
    """For Markdown that cannot be avoided: widget labels, help, tabs, radio and pill options."""
    line = " ".join(str(text).split())
    if HARMLESS.fullmatch(line):
        return re.sub(r"(?<![^\W_])_|_(?![^\W_])|(?<=\d)[.)](?= |$)", r"\\\g<0>", line)
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    return f"{fence} {line} {fence}"


def say(*paragraphs: str) -> None:
    st.html(_paragraphs(paragraphs))


def aside(*paragraphs: str) -> None:
    """Smaller and quieter, as a caption."""
    st.html(f'<div class="otr-aside">{_paragraphs(paragraphs)}</div>')


def heading(text: str) -> None:
    st.html(f'<h3 class="otr-heading">{escape(text)}</h3>')


def bullets(lines: Iterable[str]) -> None:
    st.html(f'<ul class="otr-list">{"".join(f"<li>{escape(line)}</li>" for line in lines)}</ul>')


def notice(tone: Tone, *paragraphs: str, title: str = "") -> None:
    """A coloured box. With a title it is large enough to lead a page."""
    head = f"<h2>{escape(title)}</h2>" if title else ""
    role = "alert" if tone == "serious" else "status"
    body = _paragraphs(map(in_screen_words, paragraphs))
    st.html(f'<div class="otr-notice {tone}" role="{role}">{head}{body}</div>')


def answer(question: str, headline: str, tone: Tone, sentences: Iterable[str]) -> None:
    head = f"<span>{escape(question)}</span><h3>{escape(headline)}</h3>"
    st.html(f'<section class="otr-answer {tone}">{head}{_paragraphs(sentences)}</section>')


def findings(found: Iterable[Finding]) -> None:
    """One box per severity, the gravest first."""
    found = list(found)
    tones: tuple[Tone, ...] = ("serious", "warning", "info")
    for tone in tones:
        if messages := [finding.message for finding in found if finding.severity == tone]:
            notice(tone, *messages)


def table(rows: pd.DataFrame) -> None:
    """A short table whose cells wrap. Each carries its header, for a screen too narrow for all."""
    names = [escape(str(name)) for name in rows.columns]

    def line(row: Iterable[object]) -> str:
        cells = zip(names, map(escape, map(str, row)), strict=True)
        return "".join(f'<td data-header="{name}">{cell}</td>' for name, cell in cells)

    head = "".join(f"<th>{name}</th>" for name in names)
    body = "".join(f"<tr>{line(row)}</tr>" for row in rows.itertuples(index=False))
    st.html(f'<table class="otr-table"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>')


def _paragraphs(paragraphs: Iterable[str]) -> str:
    return "".join(f'<p class="otr-text">{escape(text)}</p>' for text in paragraphs)
