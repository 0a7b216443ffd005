#!/usr/bin/env bash
# The small model of docs/tiberius.md, in both phases of training.
# Usage: recipes/tiberius.sh DATA OUTPUT. The same command resumes it.
set -euo pipefail
data=$(realpath "$1")
mkdir -p "$2" && cd "$2"

echo name,role,fasta,annotation > samples.csv
for genome in "$data"/train/arabidopsis_chr{1,5}; do
    echo "${genome##*/},train,$genome/genome.fa.gz,$genome/annotation.gff3.gz"
done >> samples.csv
test=$data/dev/arabidopsis
echo "held_out,validate,$test/genome.fa.gz,$test/annotation.gff3.gz" >> samples.csv

common=(--samples samples.csv --cache prepared --window 1998 --batch-size 4 -c 1)
genecad train --family tiberius --set 'size=[32,64]' "${common[@]}" \
    -o first --learning-rate 0.005 --steps 7000 --reviews 2
genecad train --from first/model --set hmm=true "${common[@]}" \
    -o second --learning-rate 0.0005 --steps 200 --reviews 1
