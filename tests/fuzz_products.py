"""A damaged table of products must give names that an archive can take, or a GenecadError.

For a long run: python tests/fuzz_products.py SECONDS
"""

import csv
import gzip
import io
import random
import re

from fuzzing import fuzz
from genecad.errors import GenecadError
from genecad.export.product_names import name_from_homolog
from genecad.export.product_table import MAX_PRODUCT, read_products

IDS = [f"g{number}" for number in range(8)]
WORDS = [
    "kinase",
    "2,3-mutase",
    "5'-3'",
    "a;b",
    "[Cu-Zn]",
    "#1",
    "protein",
    "Probable",
    "homolog",
    "OS=x",
    "domain",
    "g2",
]
FRAGMENTS = [
    *(bytes([byte]) for byte in b'\t\n\r ;,"#|[(\0\xff\x7f'),
    *(text.encode() for text in ("product", "name", "g1", "NA", "β", "\u03f4", "漢", "\ufeff")),
    b"x" * 600,
    b"\x1f\x8b",
]
SUBMITTABLE = re.compile("[!#-~]+( [!#-~]+)*")


def table(rng):
    """Products, and a table of them as one of the usual programs would save it."""
    products = {name: " ".join(rng.sample(WORDS, rng.randint(2, 4))) for name in rng.sample(IDS, 5)}
    rows = [[name, product] for name, product in products.items()]
    if rng.random() < 0.5:
        rows = [[name, "1e-5", product, "x"] for name, product in rows]
        rows.insert(0, [rng.choice(("#query", "Gene ID")), "evalue", "Description", "more"])
    elif rng.random() < 0.5:
        rows.insert(0, rng.choice((["id", "product"], ["Name", "Product name"])))
    rows.insert(rng.randint(0, len(rows)), rng.choice(([], ["", ""], ["# a note"])))
    text = io.StringIO()
    csv.writer(
        text,
        delimiter=rng.choice("\t,;"),
        lineterminator=rng.choice(("\n", "\r\n", "\r")),
        quoting=rng.choice((csv.QUOTE_MINIMAL, csv.QUOTE_ALL)),
    ).writerows(rows)
    return products, text.getvalue().encode(rng.choice(("utf-8", "utf-8-sig")))


def survives(seed, path):
    """Whether the file was read. Any other failure than a clean refusal is raised."""
    rng = random.Random(seed)
    data = table(rng)[1]
    for _ in range(rng.choice((1, 2, 10))):
        at = rng.randint(0, len(data))
        data = data[:at] + rng.choice(FRAGMENTS) + data[at + rng.choice((0, 0, 1, 9)) :]
    name = name_from_homolog(data[rng.randrange(len(data)) :][:60].decode(errors="replace"))
    assert not name or SUBMITTABLE.fullmatch(name)
    path.write_bytes(gzip.compress(data)[: rng.randrange(300)] if rng.random() < 0.1 else data)
    try:
        products = read_products(path, IDS)
    except GenecadError as error:
        assert str(path) in str(error)
        return False
    assert products.keys() <= set(IDS)
    assert all(
        SUBMITTABLE.fullmatch(each) and len(each) <= MAX_PRODUCT for each in products.values()
    )
    return True


if __name__ == "__main__":
    fuzz(survives)
