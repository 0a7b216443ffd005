"""Time the Nextflow pipeline against `genecad predict` on one genome, and size its stages.

python benchmarks/pipeline.py GENOME.fa[.gz] [SHARD_SIZE [OPTIONS]]

OPTIONS, such as `--rna /data/reads.bam`, go to both. Their paths must be absolute.
"""

import csv
import json
import re
import sys
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import measure

PROJECT = Path(__file__).resolve().parents[1]
WHEAT = 15e9


def timed(label: str, folder: Path, *command: str | Path) -> None:
    cost = measure(*command, cwd=folder, stdout=sys.stderr)
    print(f"{label}\t{cost.wall:.1f}\t{cost.cpu:.1f}")


def print_stages(trace: Path, bases: int) -> None:
    stages = defaultdict(list)
    for task in csv.DictReader(trace.read_text().splitlines(), delimiter="\t"):
        stages[task["name"].split()[0].rpartition("_")[2].lower()].append(task)
    print("stage\ttasks\tcpu_s\tpeak_MB\tbytes_per_base\tcpu_h_for_15_Gb\tGB_for_15_Gb")
    for stage, tasks in stages.items():
        cpu = sum(int(task["realtime"]) * float(task["%cpu"]) / 1e5 for task in tasks)
        peak = max(int(task["peak_rss"]) for task in tasks) / 1e6
        files = (path for task in tasks for path in Path(task["workdir"]).rglob("[!.]*"))
        written = sum(path.lstat().st_size for path in files if not path.is_dir())
        growth = 1 if stage == "adapt" else WHEAT / bases  # Adapting reads only a sample.
        print(
            f"{stage}\t{len(tasks)}\t{cpu:.1f}\t{peak:.0f}\t{written / bases:.2f}"
            f"\t{cpu * growth / 3600:.1f}\t{written * growth / 1e9:.1f}"
        )


def main(genome: str, shard_size: str = "100M", *options: str) -> None:
    fasta = Path(genome).resolve()
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "raw.config").write_text("trace.raw = true\n")
        print("run\twall_s\tcpu_s")
        command = ("genecad", "predict", "-q", "-i", fasta, "-o", "cli", "-s", "g")
        timed("cli", folder, *command, *options)
        timed(
            "pipeline",
            folder,
            *("nextflow", "-quiet", "run", PROJECT, "-c", "raw.config", "--skip_multiqc"),
            *("--fasta", fasta, "--name", "g", "--shard_size", shard_size),
            *(re.sub(r"(?<=\w)-", "_", word) if word[:2] == "--" else word for word in options),
        )
        for path in filter(Path.is_file, (folder / "cli").rglob("*")):
            name = path.relative_to(folder / "cli")
            if path.read_bytes() != (folder / "results" / name).read_bytes():
                sys.exit(f"The pipeline's {name} differs from that of genecad predict.")
        summary = json.loads((folder / "cli" / "g_GeneCAD_summary.json").read_text())
        print_stages(folder / "results" / "pipeline_info" / "trace.tsv", summary["genome"]["bases"])


if __name__ == "__main__":
    main(*sys.argv[1:])
