"""The annotation as it is, with locus tags and products added."""

from genecad.export.features import Entry
from genecad.export.models import Model
from genecad.export.naming import Products


def add_names(model: Model, tag: str, products: Products) -> list[Entry]:
    """Changes the model's rows."""
    top, entries = model.top, []
    if tag:
        for row in model.rows:
            if row is top or row.get("locus_tag"):
                row.set("locus_tag", tag)
    found = products.of_gene(model.gene, model.coding) if model.gene else {}
    for rna in model.rnas:
        if product := products.given((rna.row.id, top.id), (rna.row, top)):
            found[rna.row.id] = product
        else:
            entries.append(Entry(top.id, rna.row.id, tag, rna.row.id))
    for row in model.rows:
        if row.kind != "exon":
            name = next(iter(row.parents), "") if row.kind == "CDS" else row.id
            product = found.get(name)
            if product and not (product.source == "annotation" and row.get("product")):
                row.set("product", product.name)
    entries += (Entry(top.id, name, tag, name, *product) for name, product in found.items())
    return entries or [Entry(top.id, "", tag, top.id)]
