include { BUSCO_DOWNLOAD } from '../modules/busco/download'
include { BUSCO_PROTEINS } from '../modules/busco/proteins'
include { GENECAD_EVALUATE } from '../modules/genecad/evaluate'
include { GFFCOMPARE } from '../modules/gffcompare'
include { MULTIQC } from '../modules/multiqc'

workflow ASSESS {
    take:
    ch_annotation // [meta, GFF3, proteins, summary]
    ch_reference // [meta, reference annotation, FASTA or []], for the genomes that have one
    tools // [busco: lineage name, folder or null, gffcompare: Boolean, multiqc: Boolean]

    main:
    ch_compared = ch_annotation.map { meta, gff, _proteins, _summary -> [meta, gff] }.join(ch_reference)
    GENECAD_EVALUATE(ch_compared)
    ch_results = ch_annotation.map { meta, _gff, _proteins, summary -> [meta, summary] }.mix(GENECAD_EVALUATE.out.json)
    ch_versions = GENECAD_EVALUATE.out.versions

    if (tools.gffcompare) {
        GFFCOMPARE(ch_compared.map { meta, gff, reference, _fasta -> [meta, gff, reference] })
        ch_results = ch_results.mix(GFFCOMPARE.out.stats)
        ch_versions = ch_versions.mix(GFFCOMPARE.out.versions)
    }
    if (tools.busco) {
        ch_lineage = tools.busco instanceof Path ? channel.value(tools.busco) : BUSCO_DOWNLOAD(tools.busco).lineage
        ch_proteins = ch_annotation.map { meta, _gff, proteins, _summary -> [meta, proteins] }
        // BUSCO fails on an empty file, and a genome without genes must not stop the others.
        BUSCO_PROTEINS(ch_proteins.filter { _meta, proteins -> workflow.stubRun || proteins.size() > 0 }, ch_lineage)
        ch_results = ch_results.mix(BUSCO_PROTEINS.out.summary)
        ch_versions = ch_versions.mix(BUSCO_PROTEINS.out.versions)
    }
    if (tools.multiqc) {
        ch_files = ch_results.map { _meta, result -> result }.collect(sort: true)
        MULTIQC(ch_files, file("${projectDir}/assets/multiqc_config.yml", glob: false))
        ch_versions = ch_versions.mix(MULTIQC.out.versions)
    }

    emit:
    ch_versions
}
