// A failed task stops only its own genome, so Nextflow does not show its error. This does.
def reportFailures() {
    def session = workflow.session
    def trace = file(session.config.trace.file, glob: false)
    if (!workflow.stats.ignoredCount || !trace.exists()) {
        return null
    }
    def lastTries = trace.splitCsv(header: true, sep: '\t').groupBy { task -> task.name }.values().collect { tries -> tries.last() }
    def failed = lastTries.findAll { task -> task.status == 'FAILED' }
    // The shards of a genome often fail alike, so the first stands for the others.
    def messages = failed.groupBy { task -> task.name.replaceFirst(/:group.*/, ')') }.collect { name, tasks ->
        def output = file("${tasks[0].workdir}/.command.err", glob: false)
        def cause = output.exists() ? output.readLines().findAll { line -> line.trim() }.takeRight(5) : []
        def heading = "${name.replaceFirst(/^\S*:/, '')} failed with exit status ${tasks[0].exit}, in ${tasks[0].workdir}"
        ([heading] + cause).join('\n    ')
    }
    log.error((messages + 'All that did not depend on this is done. Mend it, and run again with -resume.').join('\n'))
}
