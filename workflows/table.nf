// Reads CSV and TSV files as spreadsheets save them.

// The place and the cells of each row that is neither blank nor a comment.
def readTable(sheet) {
    if (sheet.size() > 10000000) {
        error("${sheet}: a sample sheet has at most 10 MB.")
    }
    def text = new String(sheet.bytes, 'UTF-8').replace('\uFEFF', '')
    if (text.contains('\uFFFD') || text.contains('\u0000')) {
        error("${sheet}: not UTF-8 text. Save it as 'CSV UTF-8'.")
    }
    // `sep=` tells Excel the separator.
    def lines = text.readLines().collect { line -> line.startsWith('#') || line.startsWith('sep=') ? '' : line }
    def header = lines.find { line -> line.toLowerCase().contains('fasta') } ?: ''
    def separator = [',', ';', '\t'].max { candidate -> header.count(candidate) }
    return splitRows(lines.join('\n') + '\n', separator, sheet).findAll { row -> row.cells.any() && !row.cells[0].startsWith('#') }
}

// Nextflow's splitCsv cannot name a row's line, and takes no line break inside quotes.
def splitRows(text, separator, sheet) {
    def rows = []
    def cells = []
    def line = 1
    def pattern = " *+(?:\"((?:[^\"]++|\"\")*+)(\"?))?([^${separator}\\n]*+)([${separator}\\n]|\\z)"
    (text =~ pattern).each { _all, quoted, closing, plain, end ->
        if (quoted != null && !closing) {
            error("${sheet}, line ${line}: a quote is never closed.")
        }
        def cell = (quoted ?: '').replace('""', '"') + plain
        line += cell.count('\n')
        cells.add(cell.replaceAll(/(?U)\A\s++|(?<!\s)\s++\z/, '').replace('\n', ' '))
        if (end == '\n') {
            rows.add([place: "${sheet}, line ${line}".toString(), cells: cells])
            cells = []
            line += 1
        }
    }
    return rows
}
