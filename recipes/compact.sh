#!/usr/bin/env bash
# Trains the shipped model. Usage: recipes/compact.sh RUN_FOLDER
# The paths in compact.csv must lead to the data that docs/model-card.md lists.
set -euo pipefail
recipes=$(dirname "$0")

train() {
    OMP_NUM_THREADS=1 genecad train --samples "$recipes/compact.csv" --cache "$1/prepared" \
        --device cpu --devices 2 --compile --window 6480 --batch-size 6 --reviews 1 "${@:2}"
}

train "$1" -o "$1/first" --steps 7814 --windows-per-step 24 --learning-rate 0.004 --augmentation 0.5
train "$1" -o "$1/second" --from "$1/first/model" --steps 5791 --windows-per-step 36 \
    --learning-rate 0.003 --augmentation 0.65 --gene-loss 25
python "$recipes/ship.py" "$1/second/model"
