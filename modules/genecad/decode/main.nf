include { commandOptions ; offlineHub ; quote } from '../../shell'

// Decodes one long sequence, or one pack of short ones, from the scores of all its shards,
// and refines the genes while their bases are at hand.
process GENECAD_DECODE {
    tag "${meta.id}:${group}"
    label 'genecad'
    label 'process_low'

    input:
    tuple val(meta), val(group), path(scores, stageAs: 'scores/*'), path(evidence), val(id_prefix)
    tuple val(decoder), path(decoder_files, stageAs: 'decoder?/*')
    tuple val(screen), path(screen_files, stageAs: 'screen?/*'), path(hub, stageAs: 'hub')

    output:
    tuple val(meta), path('*.genes.zip'), emit: genes
    path 'versions.yml', emit: versions

    script:
    """
    ${offlineHub()} genecad_task decode scores -o . -c ${task.cpus} \\
        ${evidence ? "--evidence ${evidence}" : ''} ${id_prefix ? "--id-prefix=${quote(id_prefix)}" : ''} \\
        ${commandOptions(decoder, decoder_files)} ${commandOptions(screen, screen_files)} ${task.ext.args ?: ''}
    """

    stub:
    """
    touch ${group}.genes.zip versions.yml
    """
}
