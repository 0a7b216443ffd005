include { GENECAD_TOKENIZE } from '../modules/genecad/tokenize'
include { metaFor } from '../modules/shell'
include { CALL_GENES ; SCORE ; scatter } from './annotate'
include { ASSESS } from './assess'
include { GATHER_EVIDENCE } from './evidence'
include { FETCH_MODEL ; FETCH_MODEL as FETCH_CURATOR ; FETCH_MODEL as FETCH_SCREEN } from './fetch'
include { TRAIN } from './train'

workflow GENECAD {
    take:
    request // what readRequest made of the parameters
    outdir

    main:
    ch_model = FETCH_MODEL(request.model)
    ch_versions = channel.of("pipeline: ${workflow.manifest.version}\nNextflow: ${nextflow.version}".toString())
    if (request.samples) {
        TRAIN(request.samples, ch_model, FETCH_CURATOR(request.curator), request.curation)
        ch_model = TRAIN.out.ch_model
        ch_versions = ch_versions.mix(TRAIN.out.ch_versions)
    }
    ch_genomes = channel.fromList(request.genomes)
    if (request.scores) {
        ch_bases = ch_genomes.map { genome -> [metaFor(genome.name), request.scores] }
        GATHER_EVIDENCE(request.genomes, ch_bases)
        ch_scores = ch_bases.flatMap { meta, scores -> scatter(meta, scores) }
    }
    else {
        GENECAD_TOKENIZE(ch_genomes.map { genome -> [metaFor(genome.name), genome.fasta, genome.tracks ?: [], genome.exclude] })
        GATHER_EVIDENCE(request.genomes, GENECAD_TOKENIZE.out.genome)
        SCORE(GENECAD_TOKENIZE.out.genome, GATHER_EVIDENCE.out.ch_evidence, ch_model, request.may_adapt)
        ch_scores = SCORE.out.ch_scores
        ch_versions = ch_versions.mix(GENECAD_TOKENIZE.out.versions, SCORE.out.ch_versions)
    }
    ch_prefix = ch_genomes.map { genome -> [metaFor(genome.name), genome.id_prefix ?: ''] }
    CALL_GENES(ch_scores, GATHER_EVIDENCE.out.ch_evidence.join(ch_prefix), request.decoder, FETCH_SCREEN(request.screen))

    ch_reference = channel.fromList(request.references).map { genome -> [metaFor(genome.name), genome.reference, genome.fasta ?: []] }
    ASSESS(CALL_GENES.out.ch_annotation, ch_reference, request.tools)

    ch_versions
        .mix(GATHER_EVIDENCE.out.ch_versions, CALL_GENES.out.ch_versions, ASSESS.out)
        .flatMap { versions -> versions.readLines() }
        .unique()
        .collectFile(name: 'versions.yml', storeDir: "${outdir}/pipeline_info", newLine: true, sort: true)
}
