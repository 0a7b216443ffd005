"""Turns a compact model of format 1 or 2 into one with a first pass, ready for fine-tuning.

python recipes/add_first_pass.py PAIRED_MODEL SAMPLES CACHE STEPS OUTPUT

The main network keeps its weights. The first pass is trained alone, which is far cheaper than
beside the main network.
"""

import sys
from dataclasses import asdict
from itertools import islice
from pathlib import Path

import torch
from torch import Tensor

from genecad.memory import keep_freed_memory
from genecad.models import folder
from genecad.models.compact import CompactNetwork
from genecad.models.compact.paired import PairedNetwork
from genecad.models.network import both_strands
from genecad.tokens import BASE_BITS
from genecad.train.data.batches import Batches
from genecad.train.data.material import gather_material
from genecad.train.data.prepare import annotated_sequences, open_prepared
from genecad.train.data.samples import read_samples
from genecad.train.losses.framed import first_pass_loss
from genecad.train.optimizers import Optimizers
from genecad.train.recipe import Recipe
from genecad.train.run import prepare_samples

RECIPE = Recipe(
    window=6480,
    batch_size=12,
    learning_rate=0.007,
    weight_decay=0.02,
    gene_share=0.5,
    augmentation=0.5,
)


@torch.no_grad()
def unpaired(old: PairedNetwork, tokens: Tensor) -> CompactNetwork:
    """What a block saw of the opposite strand gives way to its mean over these windows."""
    new = CompactNetwork(old.architecture["widths"], old.architecture["dilations"])
    old_blocks, new_blocks = (
        [*deepest.before, *deepest.after]
        for deepest in (each.body.trunk.deeper.deeper for each in (old, new))
    )
    means = []
    for block in old_blocks:
        block.norm.register_forward_hook(lambda _, __, out: means.append(out.mean((0, 1, 2))))
    old(tokens)
    new.body.output.weight.zero_()
    weights = new.state_dict()
    for name, weight in old.named_parameters():
        if not name.startswith(
            ("body.trunk.deeper.deeper.before", "body.trunk.deeper.deeper.after")
        ):
            weights[name][: len(weight)] = weight
    for block, heir, mean in zip(old_blocks, new_blocks, means, strict=True):
        own, opposite = block.expand.weight.split(3 * len(mean), dim=1)
        heir.norm, heir.project = block.norm, block.project
        heir.expand.weight.copy_(own)
        heir.expand.bias.copy_(block.expand.bias + opposite @ mean)
    return new


def main(paired: str, sheet: str, cache: str, steps: str, output: str) -> None:
    keep_freed_memory()
    torch.manual_seed(0)
    samples, prepared = (
        read_samples(Path(sheet)),
        prepare_samples(Path(sheet), Path(cache), 1, print),
    )
    genomes = [open_prepared(*each) for each in prepared.items()]
    held_out = [annotated_sequences(each) for each in samples if each.role == "validate"]
    material = gather_material(
        genomes, samples, (bases for each in held_out for _, bases, _ in each)
    )
    batches = iter(Batches(lambda: genomes, material, RECIPE, seed=[0]))
    old = folder.load(paired).network
    network = unpaired(old, torch.cat([tokens for tokens, *_ in islice(batches, 3)]))
    first_pass = network.first_pass

    optimizers, summed = Optimizers(first_pass, RECIPE), 0.0
    for step, (tokens, labels, missing) in enumerate(islice(batches, int(steps))):
        loss = first_pass_loss(first_pass(both_strands(tokens & BASE_BITS)), labels, missing)
        loss.backward()
        optimizers.step(step / int(steps))
        summed += loss.item()
        if step % 200 == 199:
            print(f"Step {step + 1}: loss {summed / 200:.4f}", flush=True)
            summed = 0.0
    folder.save(Path(output), network, network.default_decoder, {"recipe": asdict(RECIPE)})


if __name__ == "__main__":
    main(*sys.argv[1:])
