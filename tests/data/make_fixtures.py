"""Makes a saved model and a score store in today's formats, from the bundled example.

python tests/data/make_fixtures.py tests/data/formatN

Run it once for each new format, and keep the earlier folders: later releases must open them.
The model learns three genes by heart, and is of no other use.
"""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from safetensors.torch import load_file, save_file

from genecad.cli import main
from genecad.cli.example import GENOME, REFERENCE
from genecad.io.annotation import read_annotation
from genecad.io.fasta import read_fasta
from genecad.io.gff import gff3_rows
from genecad.io.products import fasta_record
from genecad.tokens import to_letters

TRAINED_BASES, SCORED = 16_000, slice(3400, 6000)
TRAINING = (
    "--set widths=[16,16,16,16] --set dilations=[[1,2],[1],[1]] --set head_width=16 --steps 700 "
    "--set first_widths=[8,8] --set first_dilations=[[],[1]] --window 1620 --batch-size 8 "
    "--learning-rate 0.02 --augmentation 0 -c 1 --reviews 3"
)


def run(*arguments):
    main(list(map(str, arguments)), standalone_mode=False)


def make(folder, work):
    ((name, tokens),) = read_fasta(GENOME)
    genes = [gene for gene in read_annotation(REFERENCE) if gene.end < TRAINED_BASES]
    (work / "train.fa").write_text(fasta_record(name, to_letters(tokens[:TRAINED_BASES])))
    (work / "train.gff").write_text("".join(map(gff3_rows, genes)))
    (work / "samples.csv").write_text("name,fasta,annotation\nexample,train.fa,train.gff\n")
    run("train", "--samples", work / "samples.csv", "-o", work / "run", *TRAINING.split())
    model = shutil.copytree(work / "run" / "model", folder / "model")
    weights = load_file(model / "model.safetensors")
    save_file({key: weights[key].half() for key in weights}, model / "model.safetensors")
    (model / "model.safetensors").chmod(0o644)

    (work / "piece.fa").write_text(fasta_record("piece", to_letters(tokens[SCORED])))
    options = "--model", model, "--precision", "float32", "--keep-scores", "--shard-size", 1300
    run("predict", "-i", work / "piece.fa", "-o", work, *options)
    shutil.copytree(work / "piece_GeneCAD_scores", folder / "scores")
    shutil.copy(work / "piece_GeneCAD_final.gff", folder / "genes.gff")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        make(Path(sys.argv[1]), Path(scratch))
