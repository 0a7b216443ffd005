#!/usr/bin/env bash
# Fine-tunes the default model for mammals, as in docs/train.md.
# Usage: recipes/mammal.sh DATA OUTPUT. The same command resumes it.
set -euo pipefail
human=$(realpath "$1")/animal/human
mkdir -p "$2" && cd "$2"

cat > samples.csv <<END
name,role,fasta,annotation,ignore
human,train,${human}_train/genome.fa.gz,${human}_train/annotation.gff3.gz,${human}_train/unannotated_genes.bed
held_out,validate,${human}_dev/genome.fa.gz,${human}_dev/annotation.gff3.gz,
END
genecad train --samples samples.csv --from compact -o run --window 8100 --batch-size 8 \
    --augmentation 0.3 --gene-loss 20 --learning-rate 0.001 --steps 300 --reviews 3 -c 1
