"""Give each feature of an annotation its parent, once all the rows are read."""

from collections import defaultdict

from genecad.io.annotation_rows import PROTEIN_KINDS, TRANSCRIPT_KINDS, Feature, Rows


def link_features(rows: Rows) -> None:
    for (sequence, gene, name), feature in rows.features.items():
        if gene and not feature.kind:
            # AUGUSTUS's transcript rows have a bare name, without the gene_id of its parts.
            own = rows.features.get((sequence, "", name))
            if own and own.kind and not own.has_parts:
                own.gene_name = gene
                _move_parts(feature, own)
        elif feature.co_parents and feature.kind in ("", *PROTEIN_KINDS):
            _set_protein_aside(rows, feature)
    features = [feature for feature in rows.features.values() if not feature.same_as]
    for feature in features:
        feature.parent = _parent(rows, feature)
    _give_gene_parts_to_transcripts(features)
    if rows.every_row:
        _link_to_cds_rows(features)


def _move_parts(source: Feature, target: Feature) -> None:
    target.exons += source.exons
    target.coding += source.coding
    target.stops += source.stops
    target.marks |= source.marks
    target.has_start_codon |= source.has_start_codon
    target.strand = source.strand if target.strand in ("", source.strand) else "?"
    target.implied = True
    source.exons, source.coding, source.same_as = [], [], target


def _set_protein_aside(rows: Rows, protein: Feature) -> None:
    """TAIR gives each CDS its protein as a second parent, whose row users often filter out."""
    for name in protein.co_parents:
        other = rows.features.get((protein.sequence, "", name))
        # Of two parents that have no row, neither is known to be the protein.
        if other and other.kind not in PROTEIN_KINDS and (other.kind or protein.kind):
            protein.exons, protein.coding, protein.parent_name = [], [], name
            protein.same_as = None if protein.kind else other
            return


def _parent(rows: Rows, feature: Feature) -> Feature | None:
    sequence, name = feature.sequence, feature.parent_name
    if not feature.kind and (gene := rows.genes.get((sequence, feature.name))) and gene.kind:
        return gene
    if not name and feature.has_parts:
        name = feature.gene_name
        if not name and feature.parent:
            message = "{} transcripts have no Parent, and were given to the gene before them"
            rows.warn(message, feature.name)
            return feature.parent
    elif not name and rows.is_gtf:
        name = feature.gene_name
    if not name:
        return None
    parent = rows.genes.get((sequence, name)) or rows.features.get((sequence, "", name))
    if parent and parent.same_as:
        parent = parent.same_as
    # A name without a row is a gene's if a transcript has it as its parent.
    if feature.has_parts and (parent is None or parent is feature or not parent.kind):
        parent = rows.genes.setdefault((sequence, name), Feature(sequence, name, is_gene=True))
    return None if parent is feature else parent


def _give_gene_parts_to_transcripts(features: list[Feature]) -> None:
    """Some files name the gene as the parent of the CDS or exons of its only transcript."""
    direct = {
        feature.parent: feature
        for feature in features
        if not feature.kind and feature.parent and feature.parent.name == feature.name
    }
    transcripts = defaultdict(list)
    for feature in features if direct else ():
        is_other = direct.get(feature.parent, feature) is not feature  # type: ignore[arg-type]
        if is_other and feature.kind in ("", *TRANSCRIPT_KINDS):
            transcripts[feature.parent].append(feature)
    for gene, parts in direct.items():
        if len(transcripts[gene]) == 1 and parts.has_parts:
            (only,) = transcripts[gene]
            if not (parts.coding and only.coding):
                _move_parts(parts, only)


def _link_to_cds_rows(features: list[Feature]) -> None:
    """A signal peptide or the like has a CDS as its parent."""
    waiting = defaultdict(list)
    for feature in features:
        if not feature.parent and not feature.has_parts:
            name = feature.parent_name if feature.kind else feature.name
            waiting[feature.sequence, name].append(feature)
    for feature in features if any(name for _, name in waiting) else ():
        for *_, name, _ in feature.coding:
            for child in waiting.pop((feature.sequence, name), ()) if name else ():
                child.parent = feature
