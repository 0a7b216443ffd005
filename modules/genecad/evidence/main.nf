include { quote } from '../../shell'

// Checks RNA alignments and homologs against the genome, and stores them as one file of hints.
process GENECAD_EVIDENCE {
    tag "${meta.id}"
    label 'genecad'
    label 'process_single'

    input:
    tuple val(meta), path(genome, stageAs: 'genome/*'), path(rna, stageAs: 'rna?/*', arity: '0..*'), path(homologs, stageAs: 'homologs?/*', arity: '0..*')

    output:
    tuple val(meta), path('evidence.npz'), emit: evidence
    path 'versions.yml', emit: versions

    script:
    def files = rna.collect { path -> "--rna ${quote(path)}" } + homologs.collect { path -> "--homologs ${quote(path)}" }
    """
    genecad_task evidence genome/* ${files.join(' ')} -o evidence.npz ${task.ext.args ?: ''}
    """

    stub:
    """
    touch evidence.npz versions.yml
    """
}
