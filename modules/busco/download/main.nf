include { quote } from '../../shell'

// Fetches a BUSCO lineage once for all genomes.
process BUSCO_DOWNLOAD {
    tag "${lineage}"
    label 'process_single'
    label 'needs_network'
    container 'quay.io/biocontainers/busco:6.1.0--pyhdfd78af_1'

    input:
    val lineage

    output:
    path 'busco_downloads/lineages/*', type: 'dir', emit: lineage
    path 'versions.yml', emit: versions

    script:
    """
    busco --download ${quote(lineage)} ${task.ext.args ?: ''}
    busco --version | sed 's/ /: /' > versions.yml
    """

    stub:
    """
    mkdir -p busco_downloads/lineages/${quote(lineage)}
    touch versions.yml
    """
}
