"""What a workbook says about its cells beyond their values, which the reading library omits."""

import io
import posixpath
import re
import zipfile
from dataclasses import dataclass, field
from functools import lru_cache
from xml.etree import ElementTree

from otr_core.basics.limits import MAX_COLUMNS

Place = tuple[int, int]  # row and column, from 0

TRUE = ("1", "true")
BUILT_IN_PERCENT = ("9", "10")
LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')  # a percent sign here does not scale
FORMULA_OR_HIDDEN = re.compile(rb"""[<:]f[\s/>]|hidden\s*=\s*["'][1t]""")


@dataclass(eq=False)
class Markup:
    from_1904: bool  # whether its dates count from 1904, as old Macs did
    hidden_rows: list[int] = field(default_factory=list)  # by hand or by a filter; from 0
    percent: list[Place] = field(default_factory=list)
    uncalculated: list[Place] = field(default_factory=list)


def read_markup(data: bytes, sheet: str) -> Markup:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        percent_styles = _percent_styles(archive)
        cells = archive.read(_sheet_path(archive, book, sheet))
    markup = Markup(_says(book, "workbookPr", "date1904"))
    if percent_styles or FORMULA_OR_HIDDEN.search(cells):
        _scan(cells, percent_styles, _says(book, "calcPr", "fullCalcOnLoad"), markup)
    return markup


@lru_cache(maxsize=MAX_COLUMNS)
def column_number(letters: str) -> int:
    """A is 1."""
    number = 0
    for letter in letters.upper():
        number = 26 * number + ord(letter) - ord("A") + 1
    return number


def _says(book: ElementTree.Element, tag: str, setting: str) -> bool:
    return any(element.get(setting) in TRUE for element in book.iterfind("{*}" + tag))


def _sheet_path(archive: zipfile.ZipFile, book: ElementTree.Element, sheet: str) -> str:
    entry = next(each for each in book.iterfind(".//{*}sheet") if each.get("name") == sheet)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
    path = posixpath.normpath(posixpath.join("/xl", target)).lstrip("/")
    return next(name for name in archive.namelist() if name.lower() == path.lower())


def _percent_styles(archive: zipfile.ZipFile) -> set[str]:
    if "xl/styles.xml" not in archive.namelist():
        return set()
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    is_percent: dict[str | None, bool] = dict.fromkeys(BUILT_IN_PERCENT, True)
    for custom in styles.iterfind("{*}numFmts/{*}numFmt"):
        is_percent[custom.get("numFmtId")] = "%" in LITERAL.sub("", custom.get("formatCode", ""))
    used = enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
    return {str(number) for number, style in used if is_percent.get(style.get("numFmtId"))}


def _scan(cells: bytes, percent_styles: set[str], awaits_calculation: bool, markup: Markup) -> None:
    """Programs that write formulas store no result, or store 0 and ask Excel to calculate."""
    zeros: list[Place] = []
    calculated_columns = set()
    row = -1
    for _, element in ElementTree.iterparse(io.BytesIO(cells)):
        if not element.tag.endswith("}row"):
            continue
        space = element.tag.removesuffix("row")
        row, column = int(element.get("r", row + 2)) - 1, -1
        if element.get("hidden") in TRUE:
            markup.hidden_rows.append(row)
        for cell in element:
            letters = cell.get("r", "").rstrip("0123456789")
            column = column_number(letters) - 1 if letters else column + 1
            result = cell.findtext(space + "v")
            if result and cell.get("t", "n") == "n" and cell.get("s", "0") in percent_styles:
                markup.percent.append((row, column))
            if cell.find(space + "f") is None:
                continue
            if result is None or (not result and cell.get("t") != "str"):
                markup.uncalculated.append((row, column))
            elif result == "0":
                zeros.append((row, column))
            else:
                calculated_columns.add(column)
        element.clear()
    if awaits_calculation:
        markup.uncalculated += [place for place in zeros if place[1] not in calculated_columns]
