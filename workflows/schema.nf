// Checks values against the JSON schemas and prints the help. The nf-schema plugin does the same,
// but it has to be downloaded, which many clusters do not allow.

def readSchema(name) {
    return new groovy.json.JsonSlurper().parseText(file("${projectDir}/${name}", glob: false).text)
}

// The value in the type that its rule names: the command line and sample sheets give text.
def checkValue(value, rule, place, folder) {
    if (value == null) {
        return null
    }
    def text = value instanceof List && 'array' in rule.type ? value.join(',') : value.toString()
    if (rule.type == 'boolean') {
        if (!(text.toLowerCase() in ['true', 'false'])) {
            error("${place} takes true, false or no value, not '${text}'.")
        }
        return text.toBoolean()
    }
    if (!fitsRule(text, rule)) {
        error("${place} is '${text}'. ${rule.errorMessage ?: "Give ${describeRule(rule)}."}")
    }
    if (rule.format == 'file-path-pattern') {
        return existingFiles(value instanceof List ? value : splitPaths(text, folder), place, folder)
    }
    return rule.exists ? existingPath(text, rule.format, place, folder) : text
}

def fitsRule(text, rule) {
    if (rule.type in ['integer', 'number']) {
        def isNumber = rule.type == 'integer' ? text.isBigInteger() : text.isBigDecimal()
        def number = isNumber ? text.toBigDecimal() : null
        return isNumber && number >= rule.minimum && (rule.maximum == null || number <= rule.maximum) && (rule.exclusiveMaximum == null || number < rule.exclusiveMaximum)
    }
    return (!rule['enum'] || text in rule['enum']) && (!rule.pattern || text ==~ rule.pattern)
}

def describeRule(rule) {
    if (rule['enum']) {
        return "one of ${rule['enum'].join(', ')}"
    }
    def below = rule.exclusiveMaximum == null ? '' : " and below ${rule.exclusiveMaximum}"
    def range = rule.maximum == null ? "of at least ${rule.minimum}${below}" : "from ${rule.minimum} to ${rule.maximum}"
    return "a ${rule.type == 'integer' ? 'whole ' : ''}number ${range}"
}

def resolvePath(text, folder) {
    def isAbsolute = text ==~ /(\/|\w+:\/\/).*/
    return isAbsolute ? file(text, glob: false) : folder.resolve(text.replaceFirst(/^~(?=\/)/, System.getProperty('user.home'))).normalize()
}

// Nextflow 26.04 deprecates listFiles(), and earlier releases lack its successor.
def listFolder(folder) {
    def paths = []
    folder.eachFile { path -> paths.add(path) }
    return paths
}

def existingPath(text, format, place, folder) {
    return checkedPath(resolvePath(text, folder), format, place)
}

def checkedPath(path, format, place) {
    if (!path.exists()) {
        error("${place}: ${path.toUriString()} does not exist.")
    }
    if (format != 'path' && path.isDirectory() != (format == 'directory-path')) {
        error("${place}: ${path.toUriString()} is not a ${format == 'file-path' ? 'file' : 'folder'}.")
    }
    // Nextflow links inputs with a shell command in which it does not escape these.
    if (path.toString() =~ /[$*?\p{Cntrl}]/) {
        error("${place}: Nextflow cannot stage a path that holds \$, *, ? or a control character. Rename ${path.toUriString()}, or link to it.")
    }
    return path
}

// Commas and semicolons separate paths, unless they are part of one file's name.
def splitPaths(text, folder) {
    def isOneFile = !(text =~ /[,;]/) || resolvePath(text, folder).exists()
    return isOneFile ? [text] : text.tokenize(',;').collect { part -> part.trim() }.findAll()
}

// The files that the paths name, with * and ? as wildcards in a file's name.
def existingFiles(paths, place, folder) {
    def found = paths.collectMany { text ->
        def path = resolvePath(text.toString(), folder)
        if (!(path.name =~ /[*?]/)) {
            return [path]
        }
        def pattern = java.util.regex.Pattern.quote(path.name).replace('?', '\\E.\\Q').replace('*', '\\E.*\\Q')
        def matches = listFolder(checkedPath(path.parent, 'directory-path', place)).findAll { other -> other.name ==~ pattern && !other.name.startsWith('.') }
        matches.toSorted { match -> match.name } ?: error("${place}: no file matches ${path.toUriString()}.")
    }
    return found.collect { path -> checkedPath(path, 'file-path', place) }.unique(false) ?: error("${place} names no file.")
}

// Nextflow keeps one value of a parameter and drops the others without a word.
def checkCommandLine(strayWords) {
    def advice = 'Separate several values with commas, and put a pattern with * in quotes.'
    // Nextflow itself leaves a `true` after -stub.
    (strayWords - 'true').each { word -> error("'${word}' belongs to no parameter. ${advice}") }
    ['exclude', 'fasta', 'homologs', 'rna'].findAll { name -> workflow.commandLine.findAll(" --${name}[ =]").size() > 1 }.each { name ->
        error("--${name} is given twice. ${name == 'fasta' ? 'Name several genomes in a sheet, with --input.' : advice}")
    }
}

def checkParameters(given) {
    def rules = readSchema('nextflow_schema.json')['$defs'].collectEntries { _name, group -> group.properties }
    given.keySet().findAll { name -> !rules.containsKey(name) }.each { name ->
        def message = "Unknown parameter --${name}. The closest is --${rules.keySet().toList().closest(name)[0]}; --help lists them all."
        // An institution's configuration may set parameters of its own.
        if (workflow.commandLine.contains("--${name}") || name =~ /[A-Z-]/) {
            error(message)
        }
        log.warn(message)
    }
    return rules.collectEntries { name, rule ->
        // A parameter file in YAML makes Booleans of yes and no.
        def value = ('yes' in rule['enum'] ? ['true': 'yes', 'false': 'no'][given[name].toString()] : null) ?: given[name]
        // Nextflow makes `true` of a parameter that is given without a value.
        if (rule.type != 'boolean' && (value instanceof Boolean || value in ['', 'true'])) {
            error("--${name} needs a value. ${rule.description}")
        }
        [name, checkValue(value, rule, "--${name}", launchDir)]
    }
}

def helpText() {
    def schema = readSchema('nextflow_schema.json')
    def groups = schema['$defs'].collect { _key, group ->
        def lines = group.properties.collect { name, rule ->
            def choices = rule['enum'] ? " One of: ${rule['enum'].join(', ')}." : ''
            "  --${name.padRight(21)}${rule.description}${choices}${rule.default ? " [${rule.default}]" : ''}"
        }
        ([group.title] + lines).join('\n')
    }
    return ([schema.description] + groups).join('\n\n')
}
