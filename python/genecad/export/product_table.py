"""Reads the user's table of product names."""

import csv
import logging
import re
from collections.abc import Container, Iterator
from itertools import chain, islice
from pathlib import Path

from genecad.errors import GenecadError
from genecad.evaluation.agreement import examples
from genecad.export.product_names import plain_text
from genecad.io.lines import limited_lines
from genecad.io.text import open_text

log = logging.getLogger(__name__)

MAX_PRODUCT = 500
DELIMITERS = "\t;,"
LINES_SAMPLED = 100
PRODUCT_COLUMNS = ("product", "productname", "proteinname", "description", "name")
"""In the order of preference, and without their spaces and underscores."""
MISSING = {"", "-", ".", "na", "n/a", "#n/a", "nan", "none", "null", "---na---"}


def read_products(path: Path, ids: Container[str]) -> dict[str, str]:
    """The product of each gene or transcript that the table names, of those in `ids`."""
    products: dict[str, str] = {}
    column: int | None = None
    unknown_ids: list[str] = []
    unmatched = 0
    for place, cells in _rows(path):
        name = next((cell for cell in cells if cell in ids), None)
        if name is None:
            if column is None and not products and (column := _product_column(cells)) is not None:
                width = len(cells)
            elif len(cells) > 1 and not cells[0].startswith("#"):
                unmatched += 1
                unknown_ids = [*unknown_ids[:2], cells[0]]
            continue
        if len(cells) > (2 if column is None else width):
            raise GenecadError(
                f"{place}: {len(cells)} columns. Give two, an ID and a product, or a header with "
                "a column named product. In a CSV file, a name with a comma needs quotes."
            )
        at = 1 - cells.index(name) if column is None else column
        # Of a gene's and a transcript's ID in one row, the transcript's usually comes second.
        name = [name, *(cell for cell in cells[:2] if cell in ids)][-1]
        product = _checked(cells[at], place) if at < len(cells) and cells[at] != name else ""
        if product and products.setdefault(name, product) != product:
            raise GenecadError(f"{place}: {name} already has the product {products[name]!r}")
    if not products:
        found = f" It has {examples(unknown_ids)}." if unknown_ids else ""
        raise GenecadError(
            f"{path}: no row has the ID of a gene or transcript of the annotation and a product, "
            f"in columns that tabs, commas or semicolons part.{found}"
        )
    if unmatched:
        log.warning(
            f"{path}: {unmatched:,} rows have no ID of the annotation, such as {unknown_ids[0]!r}"
        )
    return products


def _product_column(cells: list[str]) -> int | None:
    names = [re.sub("[^a-z]", "", cell.lower()) for cell in cells]
    if len(cells) == 2 and names[0] == "name":  # The heading of the IDs.
        names[0] = ""
    found = (names.index(name) for name in PRODUCT_COLUMNS if name in names and len(cells) > 1)
    return next(found, None)


def _checked(cell: str, place: str) -> str:
    product = plain_text(cell)
    if "\ufffd" in product:
        raise GenecadError(f"{place}: not UTF-8 text. Save the table as 'CSV UTF-8'.")
    if odd := re.search("[^ -~]", product):
        raise GenecadError(f"{place}: the archives take only ASCII, and not {odd[0]!r}")
    if len(product) > MAX_PRODUCT:
        raise GenecadError(f"{place}: a product of over {MAX_PRODUCT} characters")
    return "" if product.lower() in MISSING else product


def _rows(path: Path) -> Iterator[tuple[str, list[str]]]:
    """Each row's place, and its cells without empty ones at the end."""
    with open_text(path) as text:
        lines = limited_lines(text, path)
        sample = list(islice(lines, LINES_SAMPLED))
        rows = [line for line in sample if not line.startswith("#")] or sample
        delimiter = max(DELIMITERS, key=lambda mark: sum(mark in line for line in rows))
        reader = csv.reader(chain(sample, lines), delimiter=delimiter, skipinitialspace=True)
        number = 1
        try:
            for row in reader:
                place = f"{path}, line {number}"
                if delimiter in "".join(row).partition("\n")[2]:
                    raise GenecadError(f"{place}: a quote is not closed")
                cells = [cell.strip() for cell in row]
                while cells and not cells[-1]:
                    cells.pop()
                yield place, cells
                number = reader.line_num + 1
        except csv.Error as error:
            raise GenecadError(f"{path}, line {number}: not a table: {error}") from None
