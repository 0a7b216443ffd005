#!/usr/bin/env nextflow

include { reportFailures } from './workflows/failures'
include { GENECAD } from './workflows/genecad'
include { readRequest } from './workflows/request'
include { helpText } from './workflows/schema'

workflow {
    // The strict syntax hands `--help false` over as text.
    if (params.help.toString().toLowerCase() == 'false') {
        GENECAD(readRequest(params, args), params.outdir)
        workflow.onComplete = { -> reportFailures() }
    }
    else {
        log.info(helpText())
    }
}
