include { quote } from '../../shell'

// Writes a genome's GFF3, proteins, summary and report from the genes of all its groups.
process GENECAD_MERGE {
    tag "${meta.id}"
    label 'genecad'
    label 'process_single'

    input:
    tuple val(meta), path(genes, stageAs: 'genes/*')

    output:
    tuple val(meta), path('*_GeneCAD_final.gff'), emit: gff
    tuple val(meta), path('*_GeneCAD_final.gtf'), emit: gtf, optional: true
    tuple val(meta), path('*_GeneCAD_raw.gff'), emit: raw_gff
    tuple val(meta), path('*_GeneCAD_proteins.faa'), emit: proteins
    tuple val(meta), path('*_GeneCAD_cds.fna'), emit: cds
    tuple val(meta), path('*_GeneCAD_isoforms.faa'), emit: isoforms, optional: true
    tuple val(meta), path('*_GeneCAD_transcripts.fna'), emit: transcripts
    tuple val(meta), path('*_GeneCAD_{statistics,suspects}.tsv'), emit: tables
    tuple val(meta), path('*_GeneCAD_summary.json'), emit: summary
    tuple val(meta), path('*_GeneCAD_report.html'), emit: report
    path 'versions.yml', emit: versions

    script:
    """
    genecad_task merge genes -o . -s ${quote(meta.name)} ${task.ext.args ?: ''}
    """

    stub:
    """
    touch ./${quote(meta.name)}_GeneCAD_{final.gff,raw.gff,proteins.faa,cds.fna,transcripts.fna,statistics.tsv,suspects.tsv,summary.json,report.html} versions.yml
    """
}
