"""A DNA language model as curation uses it: probabilities for the bases that are hidden."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import save_file
from tokenizers import Tokenizer, models, normalizers
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModelForMaskedLM, PreTrainedTokenizerFast

from genecad.errors import GenecadError
from genecad.io.atomic import atomic_path
from genecad.models.foundation import bases, outside
from genecad.models.foundation.caduceus import PLANTCAD_IDS, Caduceus, published_name
from genecad.tokens import N, Tokens

MASK = N + 1
"""The token of a hidden base."""
PAPER_WINDOW = 8192
PASS_BASES = {"cpu": 1 << 10, "cuda": 1 << 16}
"""On a CPU, larger buffers would be mapped and cleared anew for each layer."""


class MaskedModel(nn.Module):
    ids: Tensor

    def __init__(self, model: nn.Module, ids: Sequence[int], window: int, name: str = "") -> None:
        """`window` is the length that the model was trained on."""
        super().__init__()
        self.model, self.window, self.name = model, window, name
        self.register_buffer("ids", torch.tensor(ids))

    def forward(self, tokens: Tensor) -> Tensor:
        """Logits (windows, bases, 4) of A, C, G and T for upper-case tokens (windows, bases)."""
        ids = self.ids[tokens.int()]
        if isinstance(self.model, Caduceus):
            return self.model.masked_logits(ids)[..., self.ids[:N]].float()
        return self.model(input_ids=ids).logits[..., self.ids[:N]].float()

    @torch.inference_mode()
    def recovery(self, windows: Tokens, hidden: NDArray[np.bool_]) -> NDArray[np.float32]:
        """For each window, the mean probability of its own bases where they are hidden at once."""
        device = self.ids.device
        tokens, where = (torch.from_numpy(each).to(device) for each in (windows, hidden))
        rows = max(1, PASS_BASES[device.type] // tokens.shape[1])
        logits = torch.cat([self(part) for part in tokens.masked_fill(where, MASK).split(rows)])
        chances = functional.pad(logits.softmax(-1), (0, 1))  # N is never recovered.
        own = chances.gather(-1, tokens.long().unsqueeze(-1)).squeeze(-1)
        return ((own * where).sum(1) / where.sum(1)).cpu().numpy()

    def digest(self) -> str:
        digest = hashlib.sha256()
        for tensor in self.state_dict().values():
            digest.update(tensor.float().cpu().contiguous().numpy().data)
        return digest.hexdigest()[:16]


def load_masked(source: str, revision: str | None = None) -> MaskedModel:
    """The masked language model in a folder or a Hugging Face repository."""
    description = bases.describe(source, revision)
    snapshot = bases.fetch_weights(description)
    if description["ids"][MASK] is None:
        raise GenecadError(f"{snapshot}: its tokenizer has no mask token")
    if "caduceus" in description:
        model = bases.pretrained(description)
    else:
        remote = bases.is_remote(description)
        model = outside.from_pretrained(AutoModelForMaskedLM, snapshot, remote)
    longest = bases.read_config(snapshot).get("max_position_embeddings") or PAPER_WINDOW
    window = min(longest, PAPER_WINDOW)
    return MaskedModel(model, description["ids"], window, str(snapshot)).eval()


def save_masked(folder: Path, network: Caduceus, window: int) -> None:
    """Writes the files of a PlantCAD2 repository, less its code."""
    sizes = network.sizes
    tensors = {
        published_name(name, sizes.flips): tensor.detach().cpu()
        for name, tensor in (*network.named_parameters(), *network.named_buffers())
    }
    with atomic_path(folder / "model.safetensors") as temporary:
        save_file(tensors, temporary)
    words = dict(zip([*"acgt", "[UNK]", "[MASK]", "[PAD]"], [*PLANTCAD_IDS, 0], strict=True))
    tokenizer = Tokenizer(models.BPE(words, [], unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.Lowercase()
    PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, unk_token="[UNK]", mask_token="[MASK]", pad_token="[PAD]"
    ).save_pretrained(folder)
    config = bases.NATIVE_SETTINGS | {
        "model_type": "caduceus",
        "d_model": sizes.width,
        "n_layer": sizes.layers,
        "vocab_size": len(sizes.complements),
        "complement_map": dict(enumerate(sizes.complements)),
        "fused_add_norm": sizes.flips,
        "norm_epsilon": sizes.epsilon,
        "max_position_embeddings": window,
        "ssm_cfg": {
            "d_state": sizes.state,
            "d_conv": sizes.kernel,
            "expand": sizes.expand,
            "headdim": sizes.head_width,
        },
    }
    with atomic_path(folder / "config.json") as temporary:
        temporary.write_text(json.dumps(config, indent=2) + "\n")
