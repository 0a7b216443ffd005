"""Measures the ranges that the report shows beside its verdict, and writes them into the package.

python recipes/reference_ranges.py --references SET... --summaries JSON...

Each SET is a flowering plant's folder with genome.fa.gz and annotation.gff3.gz. The summaries are
those of `genecad predict` on genomes that the model was not trained on, and give the figures that
only a prediction has. Run this again for a new model.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path

from genecad.evaluation.genome import genes_by_record
from genecad.io.annotation import read_annotation
from genecad.report.summary import Summary, summarize
from genecad.report.tally import Tally

RANGES = Path(__file__).parents[1] / "python/genecad/data/reference_ranges.json"
OF_REFERENCES = "per_mb cds_length intron_length single_exon plus_strand gc_share n_share n_runs"
OF_PREDICTIONS = "confidence partial damaged gap transposon"


def summary_of(folder: Path) -> Summary:
    tally, genes = Tally(), read_annotation(folder / "annotation.gff3.gz")
    for record in genes_by_record(genes, folder.name, folder / "genome.fa.gz"):
        tally.add(*record)
    return summarize(tally, {})


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--references", type=Path, nargs="+", required=True)
    parser.add_argument("--summaries", type=Path, nargs="+", required=True)
    given = parser.parse_args()
    values = defaultdict(list)
    for summaries, keys in (
        (map(summary_of, given.references), OF_REFERENCES),
        ((json.loads(path.read_bytes()) for path in given.summaries), OF_PREDICTIONS),
    ):
        for summary in summaries:
            for key in keys.split():
                values[key].append(summary["verdict"][key]["value"])
    lines = (f'  "{key}": [{min(own)}, {max(own)}]' for key, own in values.items())
    RANGES.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    print(RANGES.read_text())


if __name__ == "__main__":
    main()
