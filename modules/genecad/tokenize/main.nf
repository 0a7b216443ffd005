include { quote } from '../../shell'

// Checks a FASTA file and stores its bases as Zarr.
process GENECAD_TOKENIZE {
    tag "${meta.id}"
    label 'genecad'
    label 'process_single'

    input:
    tuple val(meta), path(fasta, stageAs: 'input/*'), path(tracks, stageAs: 'tracks/*'), val(exclude)

    output:
    tuple val(meta), path('genome.zarr.zip'), emit: genome
    path 'versions.yml', emit: versions

    script:
    """
    genecad_task tokenize -i ${quote(fasta)} -o genome.zarr.zip \\
        ${tracks ? "--tracks ${quote(tracks)}" : ''} ${exclude ? "--exclude=${quote(exclude)}" : ''} ${task.ext.args ?: ''}
    """

    stub:
    """
    touch genome.zarr.zip versions.yml
    """
}
