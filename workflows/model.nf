// The models that the parameters name, and whether they have to be fetched.
include { withFiles } from '../modules/shell'
include { existingPath ; listFolder ; resolvePath } from './schema'

def bundledModels() {
    return listFolder(file("${projectDir}/python/genecad/data/models", glob: false)).collect { folder -> folder.name }
}

// A known name or a Hugging Face ID as it is, and anything else as a path.
def modelSource(settings, name, known) {
    def text = settings[name]
    def isHubId = text ==~ /\w[\w.-]*\/\w[\w.-]*/ && !resolvePath(text, launchDir).exists()
    return !text || isHubId || text in known ? text : existingPath(text, 'path', "--${name}", launchDir)
}

// The options that were given, and their files.
def givenOptions(options) {
    def (rows, files) = withFiles([options.findAll { _name, value -> value instanceof Path || value }])
    return [rows[0], files]
}

def needsHub(model) {
    // A checkpoint or a protein screen names a language model on the hub.
    def namesBase = model.containsKey('protein_screen') || model.containsKey('model_checkpoint') && !model.containsKey('base_model')
    def named = model.subMap('model', 'model_checkpoint', 'base_model', 'mode').values().findAll { value -> value instanceof String }
    return namesBase || !bundledModels().containsAll(named)
}

def modelChoice(options) {
    def model = givenOptions(options)
    return [model: model, needs_hub: needsHub(model[0])]
}

def chooseModel(settings) {
    def sources = ['model', 'model_checkpoint', 'base_model'].collectEntries { name -> [name, modelSource(settings, name, bundledModels())] }
    return modelChoice(sources + settings.subMap('mode', 'model_revision', 'trust_remote_code'))
}

def chooseCurator(settings) {
    return modelChoice([base_model: modelSource(settings, 'curate_model', [])] + settings.subMap('trust_remote_code'))
}

def chooseScreen(settings) {
    return modelChoice([protein_screen: modelSource(settings, 'protein_screen', ['esm2', 'reelprotein'])])
}

def chooseDecoder(settings) {
    def matrix = settings.transitions
    def known = [null, 'plant', 'animal', 'plant-partial', 'animal-partial', 'none']
    return givenOptions([transitions: matrix in known ? matrix : existingPath(matrix, 'file-path', '--transitions', launchDir)])
}
