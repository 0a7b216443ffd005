include { commandOptions ; offlineHub ; quote } from '../../shell'

// Fits the model to one genome, or records why it need not be.
process GENECAD_ADAPT {
    tag "${meta.id}"
    label 'genecad'
    label 'process_medium'

    input:
    tuple val(meta), path('genome.zarr.zip'), path(evidence)
    tuple val(model), path(model_files, stageAs: 'model?/*'), path(hub, stageAs: 'hub')

    output:
    tuple val(meta), path('adaptation'), emit: adaptation
    tuple val(meta), path('*_GeneCAD_model'), emit: model, optional: true
    path 'versions.yml', emit: versions

    script:
    """
    ${offlineHub()} genecad_task adapt genome.zarr.zip -o adaptation -c ${task.cpus} \\
        ${evidence ? "--evidence ${evidence}" : ''} ${commandOptions(model, model_files)} ${task.ext.args ?: ''}
    if [[ -e adaptation/config.json ]]; then cp -r adaptation ./${quote(meta.name)}_GeneCAD_model; fi
    """

    stub:
    """
    mkdir adaptation
    touch adaptation/adaptation.json versions.yml
    """
}
