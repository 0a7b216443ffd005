include { GENECAD_ADAPT } from '../modules/genecad/adapt'
include { GENECAD_PLAN } from '../modules/genecad/plan'
include { GENECAD_INFER } from '../modules/genecad/infer'
include { GENECAD_DECODE } from '../modules/genecad/decode'
include { GENECAD_MERGE } from '../modules/genecad/merge'

// Shards are named group000001.shard000002of000003.*. A group is decoded as one.
def groupOf(shard) {
    return shard.name.tokenize('.')[0]
}

// Each shard on its own, with the counts that say when its group and its genome are complete.
def scatter(meta, shards) {
    def groups = shards.countBy { shard -> groupOf(shard) }
    return shards.collect { shard -> [meta + [groups: groups.size(), shards: groups[groupOf(shard)]], shard] }
}

workflow SCORE {
    take:
    ch_genome // [meta, the genome's store]
    ch_evidence // [meta, evidence or []]
    ch_model // [options, files, hub cache]
    may_adapt // Boolean

    main:
    GENECAD_ADAPT(may_adapt ? ch_genome.join(ch_evidence) : channel.empty(), ch_model)
    ch_adaptation = may_adapt ? GENECAD_ADAPT.out.adaptation : ch_genome.map { meta, _store -> [meta, []] }
    GENECAD_PLAN(ch_genome)
    ch_shards = GENECAD_PLAN.out.shards
        .join(ch_evidence)
        .join(ch_adaptation)
        .flatMap { meta, shards, evidence, adaptation -> scatter(meta, shards).collect { row -> row + [evidence, adaptation] } }
    GENECAD_INFER(ch_shards, ch_model)
    ch_scores = GENECAD_INFER.out.scores
    ch_versions = GENECAD_PLAN.out.versions.mix(GENECAD_ADAPT.out.versions, GENECAD_INFER.out.versions)

    emit:
    ch_scores
    ch_versions
}

workflow CALL_GENES {
    take:
    ch_scores // [meta, one shard's scores]
    ch_options // [meta, evidence or [], ID prefix or '']
    decoder // [options, files]
    ch_screen // [options, files, hub cache]

    main:
    // A group or a genome of which a task has failed stays incomplete, and goes no further.
    ch_groups = ch_scores
        .map { meta, scores -> [groupKey([meta, groupOf(scores)], meta.shards), scores] }
        .groupTuple()
        .map { key, scores -> [key.getGroupTarget()[0].subMap('id', 'name')] + key.getGroupTarget() + [scores.toSorted { shard -> shard.name }] }
        .combine(ch_options, by: 0)
        .map { row -> row.tail() }
    GENECAD_DECODE(ch_groups, decoder, ch_screen)

    ch_genomes = GENECAD_DECODE.out.genes
        .map { meta, genes -> [groupKey(meta.subMap('id', 'name'), meta.groups), genes] }
        .groupTuple()
        .map { key, genes -> [key.getGroupTarget(), genes.toSorted { group -> group.name }] }
    GENECAD_MERGE(ch_genomes)
    ch_annotation = GENECAD_MERGE.out.gff.join(GENECAD_MERGE.out.proteins).join(GENECAD_MERGE.out.summary)
    ch_versions = GENECAD_DECODE.out.versions.mix(GENECAD_MERGE.out.versions)

    emit:
    ch_annotation // [meta, GFF3, proteins, summary]
    ch_versions
}
