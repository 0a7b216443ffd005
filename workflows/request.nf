include { checkEnvironment ; chooseTools } from './environment'
include { checkCombinations ; genomesToAnnotate ; savedScores ; trainingSamples } from './inputs'
include { chooseCurator ; chooseDecoder ; chooseModel ; chooseScreen } from './model'
include { checkCommandLine ; checkParameters } from './schema'

// What the parameters ask for. Every check is made here, before the first task starts.
def readRequest(given, strayWords) {
    checkCommandLine(strayWords)
    def settings = checkParameters(given)
    checkCombinations(settings)
    def samples = settings.workflow == 'train' ? trainingSamples(settings) : []
    def genomes = genomesToAnnotate(settings, samples)
    def references = genomes.findAll { genome -> genome.reference != null }
    checkEnvironment(settings)
    return [
        samples: samples,
        genomes: genomes,
        references: references,
        scores: settings.scores == null ? [] : savedScores(settings.scores),
        model: chooseModel(settings),
        may_adapt: settings.adapt != 'no',
        curator: chooseCurator(settings),
        curation: [wanted: settings.curate_model != null, positives: settings.curate_positives ?: []],
        decoder: chooseDecoder(settings),
        screen: chooseScreen(settings),
        tools: chooseTools(settings, !references.isEmpty()),
    ]
}
