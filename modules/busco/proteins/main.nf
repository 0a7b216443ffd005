include { quote } from '../../shell'

// Scores the proteins against a BUSCO lineage, without using the network.
process BUSCO_PROTEINS {
    tag "${meta.id}"
    label 'process_medium'
    container 'quay.io/biocontainers/busco:6.1.0--pyhdfd78af_1'

    input:
    tuple val(meta), path('proteins.faa')
    path lineage, stageAs: 'lineage/*'

    output:
    tuple val(meta), path('short_summary.*.txt'), emit: summary
    tuple val(meta), path('*.{json,tsv}'), emit: details
    path 'versions.yml', emit: versions

    script:
    def name = quote(meta.name)
    """
    busco --in proteins.faa --mode proteins --lineage_dataset ${quote(lineage)} --offline \\
        --out busco --cpu ${task.cpus} ${task.ext.args ?: ''}
    cp busco/short_summary.*.txt short_summary.${name}.txt
    cp busco/short_summary.*.json short_summary.${name}.json
    cp busco/run_*/full_table.tsv full_table.${name}.tsv
    rm -r busco
    busco --version | sed 's/ /: /' > versions.yml
    """

    stub:
    """
    touch short_summary.${quote(meta.name)}.{txt,json} versions.yml
    """
}
