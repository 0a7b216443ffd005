// Puts all genomes' counts, BUSCO scores and comparisons in one report.
process MULTIQC {
    label 'process_single'
    container "${workflow.containerEngine in ['singularity', 'apptainer']
        ? 'https://depot.galaxyproject.org/singularity/multiqc:1.35--pyhdfd78af_2'
        : 'quay.io/biocontainers/multiqc:1.35--pyhdfd78af_2'}"

    input:
    path results, stageAs: 'results/*'
    path 'multiqc_config.yml'

    output:
    path 'multiqc_report.html', emit: report
    path 'multiqc_data', emit: data
    path 'versions.yml', emit: versions

    script:
    """
    multiqc_table.py results > genecad_mqc.json
    multiqc --config multiqc_config.yml ${task.ext.args ?: ''} results genecad_mqc.json
    multiqc --version | sed 's/, version/:/' > versions.yml
    """

    stub:
    """
    mkdir multiqc_data
    touch multiqc_report.html versions.yml
    """
}
