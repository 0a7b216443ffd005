#!/usr/bin/env bash
# Trains the shipped model from the one before it; see docs/model-card.md.
# Usage, in a clone: recipes/compact.sh RUN_FOLDER
# The paths in compact.csv must lead to the data that the model card lists.
set -euo pipefail
recipes=$(dirname "$0")
export OMP_NUM_THREADS=1

mkdir -p "$1/paired"
git archive 71314d7:python/genecad/data/models/compact | tar -x -C "$1/paired"
[ -d "$1/start" ] ||
    python "$recipes/add_first_pass.py" "$1/paired" "$recipes/compact.csv" "$1/prepared" 7000 "$1/start"
genecad train --samples "$recipes/compact.csv" --cache "$1/prepared" --from "$1/start" -o "$1/tuned" \
    --device cpu -c 1 --window 12960 --batch-size 4 --windows-per-step 16 --augmentation 0.45 \
    --learning-rate 0.0012 --gene-loss 20 --minutes 72 --reviews 2
python "$recipes/ship.py" "$1/tuned/model"
