// Whether the programs and images are there, checked before the first task starts.
include { existingPath ; resolvePath } from './schema'

def executorName() {
    return workflow.session.config.navigate('process.executor') ?: 'local'
}

def isCloud() {
    return executorName() in ['awsbatch', 'google-batch']
}

def succeeds(command) {
    def process = new ProcessBuilder(command).redirectErrorStream(true).start()
    process.inputStream.text
    return process.waitFor() == 0
}

def canRun(program) {
    return workflow.stubRun || workflow.containerEngine || isCloud() || succeeds(['sh', '-c', 'command -v "$0"', program])
}

def checkImage(image, parameter, variant) {
    def engine = workflow.containerEngine
    def build = "Build it with `${engine in ['docker', 'podman'] ? "ENGINE=${engine} " : ''}${projectDir}/containers/build ${variant}`"
    if (isCloud() && (!image || image.startsWith('localhost/'))) {
        error("--${parameter} is needed in the cloud. ${build}, push it to your registry, and give its name there.")
    }
    if (!engine) {
        return null
    }
    // Images in a registry are pulled by the engine, and other nodes have other local images.
    def isMissing = engine in ['docker', 'podman']
        ? image?.startsWith('localhost/') && executorName() == 'local' && !succeeds(['sh', '-c', '"$0" image inspect "$1"', engine, image])
        : image ==~ /(\/.*)|[^:]*\.sif/ && !resolvePath(image, launchDir).exists()
    if (!image || isMissing) {
        error("${engine} finds no image ${image ?: 'of genecad'}. ${build}, or name yours with --${parameter}.")
    }
}

def checkEnvironment(settings) {
    if (!canRun('genecad')) {
        error('genecad is not on PATH. Activate the environment that has it, or add a container profile such as -profile docker.')
    }
    if (settings.miniprot && !canRun('miniprot')) {
        error('--miniprot needs miniprot on PATH, or a container profile.')
    }
    checkImage(settings.container, 'container', 'cpu')
    if (settings.device == 'cuda') {
        checkImage(settings.gpu_container, 'gpu_container', 'cuda')
    }
    def needed = [awsbatch: ['queue', 'aws_region'], googlebatch: ['google_project']]
    needed.subMap(workflow.profile.tokenize(',')).each { profile, names ->
        names.findAll { name -> !settings[name] }.each { name -> error("-profile ${profile} needs --${name}.") }
    }
    def config = workflow.session.config
    if (executorName() == 'awsbatch' && !config.navigate('aws.batch.cliPath') && !config.navigate('fusion.enabled')) {
        error('AWS Batch needs --aws_cli, the path of the aws program on the instances: the images have none.')
    }
}

// Which outside tools take part. BUSCO was asked for, so its absence is an error.
def chooseTools(settings, hasReference) {
    def lineage = settings.busco_lineage
    if (lineage && !canRun('busco')) {
        error('--busco_lineage needs busco on PATH, or a container profile.')
    }
    if (lineage && (!(lineage ==~ /\w+_odb[\d.]+/) || resolvePath(lineage, launchDir).exists())) {
        lineage = existingPath(lineage, 'directory-path', '--busco_lineage is no name like embryophyta_odb10, so it is a folder', launchDir)
        existingPath('dataset.cfg', 'file-path', '--busco_lineage is not an unpacked BUSCO lineage', lineage)
    }
    def wanted = [gffcompare: hasReference && !settings.skip_gffcompare, multiqc: !settings.skip_multiqc]
    def missing = wanted.findAll { program, isWanted -> isWanted && !canRun(program) }.keySet()
    missing.each { program -> log.warn("${program} is not on PATH, so its report is left out. A container profile brings it.") }
    return wanted.findAll { program, _isWanted -> !(program in missing) } + [busco: lineage]
}
