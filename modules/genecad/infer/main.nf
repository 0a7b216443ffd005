include { commandOptions ; offlineHub ; quote } from '../../shell'

// Runs the model over one shard and stores its scores for both strands.
process GENECAD_INFER {
    tag "${meta.id}:${shard.name - '.tokens.zarr.zip'}"
    label 'genecad'
    label 'process_medium'
    label 'process_gpu'

    input:
    tuple val(meta), path(shard), path(evidence), path(adaptation)
    tuple val(model), path(model_files, stageAs: 'model?/*'), path(hub, stageAs: 'hub')

    output:
    tuple val(meta), path('*_GeneCAD_scores/*.scores.zarr.zip'), emit: scores
    path 'versions.yml', emit: versions

    script:
    """
    ${offlineHub()} genecad_task infer ${quote(shard)} -o ./${quote(meta.name)}_GeneCAD_scores -c ${task.cpus} \\
        ${evidence ? "--evidence ${evidence}" : ''} ${adaptation ? "--adaptation ${adaptation}" : ''} \\
        ${commandOptions(model, model_files)} ${task.ext.args ?: ''}
    """

    stub:
    """
    mkdir ./${quote(meta.name)}_GeneCAD_scores
    touch ./${quote(meta.name)}_GeneCAD_scores/${shard.name.replace('.tokens.', '.scores.')} versions.yml
    """
}
