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
    // BUSCO refuses headers with slashes, quotes or accents, so it gets numbers for names.
    def name = quote(meta.name)
    """
    awk '/^>/ { print substr(\$1, 2) > "names.list"; \$0 = ">p" ++count } { print }' proteins.faa > numbered.faa
    busco --in numbered.faa --mode proteins --lineage_dataset ${quote(lineage)} --offline \\
        --out busco --cpu ${task.cpus} ${task.ext.args ?: ''}
    cp busco/short_summary.*.txt short_summary.${name}.txt
    cp busco/short_summary.*.json short_summary.${name}.json
    awk -F '\\t' -v OFS='\\t' 'NR == FNR { names["p" NR] = \$0; next } \$3 in names { \$3 = names[\$3] } { print }' \\
        names.list busco/run_*/full_table.tsv > full_table.${name}.tsv
    rm -r busco numbered.faa
    busco --version | sed 's/ /: /' > versions.yml
    """

    stub:
    """
    touch short_summary.${quote(meta.name)}.{txt,json} versions.yml
    """
}
