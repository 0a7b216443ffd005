include { GENECAD_EVIDENCE } from '../modules/genecad/evidence'
include { MINIPROT } from '../modules/miniprot'
include { metaFor } from '../modules/shell'

workflow GATHER_EVIDENCE {
    take:
    genomes // each with its files: rna, homologs, and the proteins that miniprot aligns
    ch_bases // [meta, the genome's store or all its scores]

    main:
    ch_given = channel.fromList(genomes).branch { genome ->
        to_align: genome.proteins
        ready: genome.rna || genome.homologs
        none: true
    }
    MINIPROT(ch_given.to_align.map { genome -> [metaFor(genome.name), genome.fasta, genome.proteins] })

    ch_files = ch_given.to_align
        .map { genome -> [metaFor(genome.name), genome] }
        .join(MINIPROT.out.gff)
        .map { _meta, genome, alignments -> genome + [homologs: genome.homologs + alignments] }
        .mix(ch_given.ready)
        .map { genome -> [metaFor(genome.name), genome.rna, genome.homologs] }
    GENECAD_EVIDENCE(ch_bases.join(ch_files))

    ch_evidence = GENECAD_EVIDENCE.out.evidence.mix(ch_given.none.map { genome -> [metaFor(genome.name), []] })
    ch_versions = MINIPROT.out.versions.mix(GENECAD_EVIDENCE.out.versions)

    emit:
    ch_evidence // [meta, evidence or []], but nothing for a genome whose evidence was refused
    ch_versions
}
