// The genomes that the parameters name, checked before the first task starts.
include { checkValue ; listFolder ; readSchema } from './schema'
include { readSheet } from './sheet'

def stemOf(fasta) {
    return fasta?.name?.replaceFirst(/(?i)(?<=.)(\.(b?gz|fa|fasta|fna|fas|fsa|mfa|txt))+$/, '')
}

// Gives each row a name that can start a file's name and that no other row has.
def nameRows(rows) {
    def rule = readSchema('assets/schema_input.json').items.properties.name
    def named = rows.collect { row -> row + [name: checkValue(row.name ?: stemOf(row.fasta), rule, "${row.place}: the name", null)] }
    // Many file systems ignore case.
    def repeated = named.groupBy { row -> row.name.toLowerCase() }.values().find { same -> same.size() > 1 }
    if (repeated) {
        error("${repeated[1].place}: two genomes are named '${repeated[1].name}'. Give each its own name.")
    }
    return named
}

// The genomes, each with the options that may differ between them.
def genomesToAnnotate(settings, samples) {
    // A newly trained model is judged by annotating the genomes that were held out.
    def rows = samples
        ? samples.findAll { row -> row.role == 'validate' }.collect { row -> row + [reference: row.annotation] }
        : givenGenomes(settings)
    def genomes = rows.collect { row -> withSharedOptions(row, settings) }
    if (settings.miniprot && !genomes.any { genome -> genome.proteins }) {
        error('--miniprot needs homologs in FASTA.')
    }
    genomes.findAll { genome -> settings.id_style == 'locus' && !genome.id_prefix }.each { genome ->
        error("--id_style locus needs an id_prefix, and ${genome.name} has none.")
    }
    genomes.groupBy { genome -> genome.id_prefix }.findAll { prefix, same -> prefix && same.size() > 1 }.each { prefix, same ->
        error("${same[1].place}: two genomes have the id_prefix '${prefix}'. Give each its own.")
    }
    return genomes
}

// --exclude and --homologs hold for every genome, beside what its row gives.
def withSharedOptions(row, settings) {
    def homologs = ((row.homologs ?: []) + (settings.homologs ?: [])).unique(false)
    def (proteins, others) = homologs.split { path -> settings.miniprot && !(path.name ==~ /(?i).*\.gff3?(\.b?gz)?/) }
    return row + [rna: row.rna ?: [], homologs: others, proteins: proteins, exclude: [row.exclude, settings.exclude].findAll().join(',')]
}

def givenGenomes(settings) {
    refuseBeside(settings, 'workflow annotate', ['family', 'train_minutes', 'train_steps', 'curate_model'], 'add --workflow train')
    if ([settings.fasta, settings.input, settings.scores].findAll { path -> path != null }.size() != 1) {
        error('Give one of --fasta, --input and --scores. --help lists all parameters.')
    }
    if (settings.input != null) {
        refuseBeside(settings, 'input', ['name', 'reference', 'tracks', 'rna', 'id_prefix'], 'the sample sheet has a column for it')
        return nameRows(readSheet(settings.input, 'assets/schema_input.json'))
    }
    if (settings.scores != null) {
        refuseBeside(settings, 'scores', ['model', 'mode', 'model_checkpoint', 'base_model', 'adapt', 'precision', 'no_skip_intergenic', 'tracks', 'min_contig_length', 'exclude', 'keep_organelles'], 'the scores are already made')
        refuseBeside(settings, 'scores', ['miniprot'], "it needs the FASTA; give miniprot's GFF as --homologs")
    }
    def name = settings.name ?: settings.scores?.name?.replaceFirst(/_GeneCAD_scores$/, '')
    return nameRows([settings.subMap('fasta', 'reference', 'tracks', 'rna', 'id_prefix') + [name: name, place: '--name']])
}

def trainingSamples(settings) {
    if (settings.input == null) {
        error('--workflow train needs --input, a sample sheet with the columns fasta and annotation.')
    }
    refuseBeside(settings, 'workflow train', ['fasta', 'scores', 'name', 'reference', 'tracks', 'rna', 'id_prefix'], 'the sample sheet names the genomes')
    refuseBeside(settings, 'workflow train', ['mode', 'model_checkpoint', 'model_revision'], 'fine-tune a bundled model or a folder, given by --model')
    return readTrainingSheet(settings.input)
}

def readTrainingSheet(sheet) {
    def rows = readSheet(sheet, 'assets/schema_training.json').collect { row -> [role: 'train'] + row }
    rows.findAll { row -> row.role in ['train', 'validate'] && row.annotation == null }.each { row ->
        error("${row.place}: a row with the role ${row.role} needs a file under annotation.")
    }
    rows.groupBy { row -> row.name ?: row.source }.findAll { _name, same -> same.size() > 1 }.each { name, same ->
        error("${same[1].place}: the name '${name}' is used twice.")
    }
    if (!rows.any { row -> row.role == 'train' && (row.weight ?: '1').toBigDecimal() > 0 }) {
        error("${sheet}: no row has the role train and a weight above 0.")
    }
    // `genecad train` takes any text as a name, but here names start those of files.
    def names = rows.collect { row -> (row.name ?: stemOf(row.fasta)).replaceAll(/^\.|[\/\\$*?\p{Cntrl}]/, '_').take(140) }
    def counts = names.countBy { name -> name.toLowerCase() }
    return rows.indexed().collect { index, row ->
        row.findAll { column, _cell -> !(column in ['place', 'source']) } + [name: names[index] + (counts[names[index].toLowerCase()] > 1 ? ".row${index + 1}" : '')]
    }
}

def checkCombinations(settings) {
    if (settings.model) {
        refuseBeside(settings, 'model', ['mode', 'model_checkpoint'], 'each names a model')
    }
    if (settings.no_refine) {
        refuseBeside(settings, 'no_refine', ['protein_screen', 'drop_partial'], 'it is a part of refinement')
    }
    def needs = [min_protein_score: 'protein_screen', curate_min_score: 'curate_model', curate_positives: 'curate_model']
    needs.findAll { name, other -> settings[name] != null && !settings[other] }.each { name, other -> error("--${name} needs --${other}.") }
}

def refuseBeside(settings, given, others, reason) {
    others.findAll { other -> !(settings[other] in [null, false]) }.each { other -> error("--${other} does not go with --${given}: ${reason}.") }
}

def savedScores(folder) {
    def shards = listFolder(folder).findAll { path -> path.name ==~ /group\d+\.shard\d+of\d+\.scores\.zarr\.zip/ }
    return shards.toSorted { shard -> shard.name } ?: error("--scores: ${folder} holds no group*.scores.zarr.zip. Give a folder that --keep_scores wrote.")
}
