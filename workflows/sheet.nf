// Reads sample sheets. `genecad train` reads the same sheets in Python, on machines without
// Nextflow; tests/test_samples.py holds the two readers to each other.
include { checkValue ; readSchema } from './schema'
include { readTable } from './table'

// The rows of a CSV or TSV file as maps, each with its `place` for messages. Paths are relative to
// the sheet, and `source` is the FASTA's as it was written.
def readSheet(sheet, schemaName) {
    def schema = readSchema(schemaName).items
    def rows = readTable(sheet)
    if (rows.size() < 2) {
        error("${sheet}: a sample sheet needs a header and at least one row.")
    }
    def columns = rows[0].cells.collect { cell -> cell.toLowerCase().replaceAll(/[ -]/, '_').replaceFirst(/^sample$/, 'name') }
    checkHeader(columns.findAll(), schema, rows[0].place)
    return rows.tail().collect { row ->
        if (row.cells.drop(columns.size()).any()) {
            error("${row.place}: more cells than the header has columns.")
        }
        def cells = [columns, row.cells].transpose().findAll { pair -> schema.properties[pair[0]] && pair[1] }.collectEntries()
        schema.required.findAll { column -> !cells[column] }.each { column -> error("${row.place}: the cell under ${column} is empty.") }
        def values = cells.collectEntries { column, cell -> [column, cellValue(cell, schema.properties[column], "${row.place}: ${column}", sheet.parent)] }
        values + [place: row.place, source: cells.fasta]
    }
}

def cellValue(cell, rule, place, folder) {
    // A decimal comma, but not 1,500, which may be a thousand and a half.
    def text = rule.type == 'number' && cell ==~ /0,\d+|\d+,\d\d?/ ? cell.replace(',', '.') : cell
    return checkValue(rule['enum'] ? text.toLowerCase() : text, rule, place, folder)
}

def checkHeader(columns, schema, place) {
    def known = schema.properties.keySet()
    def others = columns.findAll { column -> !(column in known) }
    def misspelt = others.any { other -> (known - columns).any { column -> resembles(other, column) } }
    def unknown = others.any { other -> !schema.patternProperties?.keySet()?.any { pattern -> other ==~ pattern } }
    def unwanted = misspelt || unknown && schema.additionalProperties == false
    if (unwanted || !columns.containsAll(schema.required) || columns.toSet().size() < columns.size()) {
        error("${place}: the header has ${columns.join(', ')}. It needs ${schema.required.join(', ')}, and may have each of ${known.join(', ')} once.")
    }
    if (others) {
        log.warn("${place}: these columns are not used: ${others.join(', ')}")
    }
}

// Whether a word starts with a column's name, or is one slip of the finger from it.
def resembles(word, column) {
    return word.startsWith(column) || word.size() <= column.size() + 1 && !shortened(word).disjoint(shortened(column))
}

def shortened(word) {
    return (0..word.size()).collect { index -> word.take(index) + word.drop(index + 1) }
}
