#!/usr/bin/env nextflow

include { GENECAD } from './workflows/genecad'
include { readRequest } from './workflows/request'
include { helpText } from './workflows/schema'

workflow {
    // The strict syntax hands `--help false` over as text.
    if (params.help.toString().toLowerCase() == 'false') {
        GENECAD(readRequest(params), params.outdir)
    }
    else {
        log.info(helpText())
    }
}
