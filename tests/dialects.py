"""Random genes, and the same genes as each source of annotations writes them."""

import random

from genecad.genes import Gene, Interval, Transcript
from genecad.intervals import merge


def random_exons(rng, start):
    exons = []
    for _ in range(rng.randint(1, 5)):
        length = rng.choice((1, 2, 3, 20, 90, 300))
        exons.append(Interval(start, start + length))
        start += length + rng.choice((20, 90, 400))
    exons[0] = Interval(exons[0].start - 10, exons[0].end)
    return tuple(exons)


def random_transcript(rng, name, start):
    """Codons are often split by introns, and UTRs often missing."""
    exons = random_exons(rng, start)
    bases = [base for exon in exons for base in range(*exon)]
    first = rng.choice((0, rng.randint(0, len(bases) - 9)))
    last = rng.choice((len(bases), rng.randint(first + 9, len(bases))))
    cds = merge(Interval(base, base + 1) for base in bases[first + (last - first) % 3 : last])
    return Transcript(name, exons, cds)


def random_genes(seed, count=12, spacing=3000):
    rng = random.Random(seed)
    genes = []
    for number in range(count):
        start = 100 + number * spacing
        isoforms = range(1, rng.randint(1, 3) + 1)
        transcripts = [random_transcript(rng, f"g{number}.t{k}", start) for k in isoforms]
        genes.append(Gene(f"g{number}", rng.choice(("1", "2")), rng.choice("+-"), transcripts))
    return genes


def structure(genes, utrs=True):
    """What every dialect must preserve."""
    return sorted(
        (
            gene.sequence,
            gene.strand,
            sorted((t.cds, t.exons if utrs else t.cds) for t in gene.transcripts),
        )
        for gene in genes
    )


def row(gene, kind, span, attributes, phase="."):
    columns = (gene.sequence, "src", kind, span.start + 1, span.end, ".", gene.strand, phase)
    return "\t".join(map(str, columns)) + f"\t{attributes}\n"


def parts(
    gene, transcript, attributes, exons=True, utrs=("five_prime_UTR", "three_prime_UTR"), stop=None
):
    """`stop` adds codon rows, and says whether the stop is "inside" or "outside" the CDS."""
    step = 1 if gene.strand == "+" else -1
    bases = [Interval(base, base + 1) for exon in transcript.cds for base in range(*exon)][::step]
    coding = merge(bases[:-3]) if stop == "outside" else transcript.cds
    phases = transcript.phases(gene.strand)[::step]
    rows = [row(gene, "exon", exon, attributes) for exon in transcript.exons if exons]
    rows += [
        row(gene, "CDS", exon, attributes, phase)
        for exon, phase in zip(coding[::step], phases, strict=False)
    ]
    for kind, spans in zip(utrs, transcript.utrs(gene.strand), strict=False):
        rows += [row(gene, kind, span, attributes) for span in spans]
    for kind, codon in (("start_codon", bases[:3]), ("stop_codon", bases[-3:])):
        rows += [row(gene, kind, span, attributes, 0) for span in merge(codon) if stop]
    return rows


def gff3(
    genes,
    gene_tags="ID={g}",
    tags="ID={t};Parent={g}",
    part_tags="Parent={t}",
    kind="mRNA",
    **options,
):
    rows = []
    for gene in genes:
        if gene_tags:
            rows.append(row(gene, "gene", gene, gene_tags.format(g=gene.id)))
        for isoform in gene.transcripts:
            names = {"g": gene.id, "t": isoform.id}
            if tags:
                rows.append(row(gene, kind, isoform, tags.format(**names)))
            rows += parts(gene, isoform, part_tags.format(**names), **options)
    return rows


def other_rows(*rows):
    return [
        "\t".join(("1", "src", kind, "1", "90", ".", strand, ".", tags)) + "\n"
        for kind, strand, tags in rows
    ]


def ensembl(genes):
    return [
        "##gff-version 3\n",
        "#!genome-build TAIR10\n",
        *other_rows(
            ("chromosome", ".", "ID=chromosome:1;Alias=Chr1,CP002684.1"),
            ("biological_region", ".", "external_name=rank %3D 1;logic_name=firstef"),
            ("ncRNA_gene", "+", "ID=gene:n;biotype=lncRNA"),
            ("lnc_RNA", "+", "ID=transcript:n.1;Parent=gene:n"),
            ("exon", "+", "Parent=transcript:n.1;Name=n.1.exon1;rank=1"),
        ),
        "###\n",
        *gff3(
            genes,
            "ID=gene:{g};biotype=protein_coding;description=NAC 1 [Source:UniProt%3BAcc:Q0WV96]",
            "ID=transcript:{t};Parent=gene:{g};tag=Ensembl_canonical;transcript_id={t}",
            "Parent=transcript:{t};constitutive=1",
        ),
    ]


def ncbi(genes):
    return other_rows(
        ("region", "+", "ID=1:1..90;Dbxref=taxon:3702;gbkey=Src"),
        ("pseudogene", "+", "ID=gene-p;gbkey=Gene;pseudo=true"),
        ("CDS", "+", "ID=cds-p;Parent=gene-p;pseudo=true"),
        ("cDNA_match", "+", "ID=aln0;Target=NM_1.1 1 90 +"),
    ) + gff3(
        genes,
        "ID=gene-{g};Dbxref=Araport:{g},GeneID:1;gbkey=Gene",
        "ID=rna-{t};Parent=gene-{g};gbkey=mRNA;product=5'-3' exonuclease%2C putative",
        "ID=cds-{t};Parent=rna-{t};Note=see transcript_id 1",
        utrs=(),
    )


def tair(genes):
    proteins = [
        row(gene, "protein", isoform, f"ID={isoform.id}-Protein;Derives_from={isoform.id}")
        for gene in genes
        for isoform in gene.transcripts
    ]
    others = other_rows(
        ("chromosome", ".", "ID=Chr1;Name=Chr1"),
        ("transposable_element_gene", "+", "ID=te;Note=transposable_element_gene"),
        ("mRNA", "+", "ID=te.1;Parent=te"),
        ("exon", "+", "Parent=te.1"),
    )
    return others + proteins + gff3(genes, part_tags="Parent={t},{t}-Protein;")


def shared_exons(genes):
    """One row for an exon of several isoforms, as in Araport and the GFF3 specification."""
    parents, rows = {}, []
    for line in gff3(genes):
        columns, _, tags = line.rstrip().rpartition("\t")
        if tags.startswith("Parent="):
            parents.setdefault(columns, []).append(tags.removeprefix("Parent="))
        else:
            rows.append(line)
    return rows + [f"{columns}\tParent={','.join(names)}\n" for columns, names in parents.items()]


GTF_NAMES = 'gene_id "{g}"; transcript_id "{t}";'
AUGUSTUS_NAMES = 'transcript_id "{t}"; gene_id "{g}";'
DIALECTS = {
    "ensembl": ensembl,
    "ensembl_gtf": lambda genes: gff3(
        genes,
        'gene_id "{g}"; gene_name "a; b=c";',
        GTF_NAMES + ' tag "basic"; tag "Ensembl_canonical";',
        GTF_NAMES + " exon_number 1;",
        "transcript",
        utrs=("five_prime_utr", "three_prime_utr"),
        stop="outside",
    ),
    "ncbi": ncbi,
    "ncbi_gtf": lambda genes: gff3(
        genes,
        'gene_id "{g}"; transcript_id ""; ',
        GTF_NAMES,
        GTF_NAMES,
        "transcript",
        utrs=(),
        stop="outside",
    ),
    "phytozome": lambda genes: gff3(
        genes,
        "ID={g}.v2.1;Name={g}",
        "ID={t}.v2.1;Name={t};pacid=1;longest=1;Parent={g}.v2.1",
        "ID={t}.v2.1.CDS.1;Parent={t}.v2.1;pacid=1",
        exons=False,
    ),
    "tair": tair,
    "tair_without_proteins": lambda genes: [
        line for line in tair(genes) if "\tprotein\t" not in line
    ],
    "shared_exons": shared_exons,
    "maizegdb": lambda genes: (
        other_rows(("chromosome", ".", "ID=1;Name=chromosome:Zm-B73:1:1:90:1"))
        + gff3(genes, tags="ID={t};Parent={g};biotype=protein_coding;canonical_transcript=1")
    ),
    "augustus": lambda genes: [
        "# start gene g1\n",
        *gff3(
            genes,
            kind="transcript",
            exons=False,
            utrs=("five_prime_utr", "three_prime_utr"),
            stop="outside",
        ),
        "# protein sequence = [MEDQ]\n",
    ],
    "braker_gtf": lambda genes: gff3(
        genes,
        "{g}",
        "{t}",
        AUGUSTUS_NAMES,
        "transcript",
        exons=False,
        utrs=("5'-UTR", "3'-UTR"),
        stop="inside",
    ),
    "helixer": lambda genes: gff3(genes, "ID=_{g}", "ID=_{t};Parent=_{g}", "ID=_{t}.1;Parent=_{t}"),
    "no_gene_rows": lambda genes: gff3(genes, gene_tags=None),
    "gffread": lambda genes: gff3(genes, None, "ID={t};geneID={g}", kind="transcript", utrs=()),
    "gtf_keys_in_gff3": lambda genes: gff3(
        genes, "gene_id={g}", "gene_id={g};transcript_id={t}", "gene_id={g};transcript_id={t}"
    ),
    "tsebra": lambda genes: gff3(
        genes, "{g}", "anno1.{t}", 'transcript_id "anno1.{t}"; gene_id "{g}";', "transcript"
    ),
    "stray_columns": lambda genes: gff3(
        genes, "ID={g}\tchecked", "ID={t};Parent={g}\t0.5\tx", "Parent={t}\tsee notes"
    ),
    "bare_gtf": lambda genes: gff3(genes, None, None, GTF_NAMES, utrs=(), stop="outside"),
}
