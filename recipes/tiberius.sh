#!/usr/bin/env bash
# The miniature run of docs/tiberius.md: both phases of training, with the soft mask. Needs bedtools.
# Usage: recipes/tiberius.sh DATA OUTPUT. The same command resumes it.
set -euo pipefail
data=$(realpath "$1")
mkdir -p "$2" && cd "$2"

echo name,fasta,annotation,repeats > samples.csv
for genome in "$data"/train/arabidopsis_chr{1,5}; do
    echo "${genome##*/},$genome/genome.fa.gz,$genome/annotation.gff3.gz,$genome/repeats.bed.gz"
done >> samples.csv

common=(--samples samples.csv --cache prepared --window 1998 --batch-size 4)
genecad train --family tiberius --set 'size=[32,64]' --set soft_mask=true "${common[@]}" \
    -o first --learning-rate 0.005 --steps 3000
genecad train --from first/model --set hmm=true "${common[@]}" \
    -o second --learning-rate 0.0005 --steps 200

test=$data/dev/arabidopsis
gzip -dc "$test/genome.fa.gz" > plain.fa
bedtools maskfasta -soft -fi plain.fa -bed "$test/repeats.bed.gz" -fo test.fa
for phase in first second; do
    genecad predict -i test.fa --model "$phase/model" -o "$phase"
    genecad evaluate --ref "$test/annotation.gff3.gz" --pred "$phase/test_GeneCAD_final.gff" \
        --json "$phase/figures.json" --output "$phase/figures.txt"
done
