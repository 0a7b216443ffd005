include { quote } from '../shell'

// Aligns the proteins of relatives to a genome, across its introns.
process MINIPROT {
    tag "${meta.id}"
    label 'process_high'
    container 'quay.io/biocontainers/miniprot:0.18--h577a1d6_0'

    input:
    tuple val(meta), path(fasta, stageAs: 'genome/*'), path(proteins, stageAs: 'proteins?/*', arity: '1..*')

    output:
    tuple val(meta), path('*.miniprot.gff.gz', arity: '1..*'), emit: gff
    path 'versions.yml', emit: versions

    script:
    // miniprot numbers each file's alignments from 1, so each file gets a GFF of its own.
    """
    miniprot -t ${task.cpus} -d genome.mpi ${quote(fasta)}
    number=0
    for proteins in ${proteins.collect { path -> quote(path) }.join(' ')}; do
        number=\$((number + 1))
        miniprot -t ${task.cpus} --gff ${task.ext.args ?: ''} genome.mpi "\$proteins" \\
            | gzip > ./${quote(meta.name)}.\$number.miniprot.gff.gz
    done
    rm genome.mpi
    echo "miniprot: \$(miniprot --version)" > versions.yml
    """

    stub:
    """
    touch ./${quote(meta.name)}.1.miniprot.gff.gz versions.yml
    """
}
