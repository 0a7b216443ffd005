include { GENECAD_CURATE } from '../modules/genecad/curate'
include { GENECAD_PREPARE } from '../modules/genecad/prepare'
include { GENECAD_TRAIN } from '../modules/genecad/train'
include { metaFor ; withFiles } from '../modules/shell'
include { readTable } from './table'

// `curate` and `train` name a model with other options than `download` does.
def renameOptions(model, names) {
    return [model[0].collectEntries { name, value -> [names[name] ?: name, value] }] + model.tail()
}

// The samples with the curated annotations. A genome of which no gene was kept is left out.
def afterCuration(samples, folder) {
    def table = readTable(folder.resolve('samples.csv')).collect { row -> row.cells }
    def kept = table.tail().collect { cells -> [table.head(), cells].transpose().collectEntries() }
    return samples.findResults { row ->
        def curated = kept.find { other -> other.name == row.name }
        curated ? row + [annotation: folder.resolve(curated.annotation), ignore: folder.resolve(curated.ignore)] : row.role == 'train' ? null : row
    }
}

workflow TRAIN {
    take:
    samples // the rows of the training sheet
    ch_start // [options, files, hub cache] of the model to fine-tune, or of a base model
    ch_curator // the same for the DNA language model that curates
    curation // [wanted: Boolean, positives: file or []]

    main:
    ch_samples = channel.value(samples)
    if (curation.wanted) {
        GENECAD_CURATE(
            withFiles(samples.findAll { row -> row.role == 'train' }),
            ch_curator.map { model -> renameOptions(model, [base_model: 'model']) },
            curation.positives,
        )
        ch_samples = GENECAD_CURATE.out.curation.map { folder -> afterCuration(samples, folder) }
    }

    // Only the files count here, so that a new weight does not prepare a genome again.
    ch_genomes = ch_samples
        .flatMap { rows -> rows.findAll { row -> row.role == 'train' } }
        .map { row -> [metaFor(row.name)] + withFiles([row.subMap('fasta', 'annotation', 'repeats', 'ignore', 'tracks')]) }
    GENECAD_PREPARE(ch_genomes)

    GENECAD_TRAIN(
        ch_samples.map { rows -> withFiles(rows) },
        GENECAD_PREPARE.out.prepared.unique { folder -> folder.name }.collect(sort: true),
        ch_start.map { model -> renameOptions(model, [model: 'from', base_model: 'set=base']) },
    )

    // A base model that is remote code is needed again to run the result.
    ch_model = GENECAD_TRAIN.out.model
        .combine(ch_start)
        .map { folder, options, _files, hub -> [options.subMap('trust_remote_code') + [model: 0], [folder], hub] }
        .first()
    ch_versions = GENECAD_PREPARE.out.versions.mix(GENECAD_TRAIN.out.versions)

    emit:
    ch_model
    ch_versions
}
