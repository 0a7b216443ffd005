"""The base's states, joined to a token embedding, through ModernBERT to 17 tags."""

from typing import Any, ClassVar, Self

import torch
from torch import Tensor, nn

from genecad.models.foundation import bases
from genecad.models.foundation.caduceus import PLANTCAD_IDS
from genecad.models.foundation.head import VOCABULARY, GatedClassifier, encode, modern_bert
from genecad.models.foundation.tags import ROUGH_SHARES, TAGS, class_logits, quantize_tags
from genecad.models.network import Network, Windowing, both_strands
from genecad.schemes import FIVE_CLASS
from genecad.tokens import BASE_BITS

DEFAULT_BASE = "kuleshov-group/PlantCAD2-Small-l24-d0768"
LONGEST_WINDOW = 32_768
GPU_PASS_BASES = 1 << 16
"""Enough to keep a GPU busy. The paper's model then needs about 7 GB."""


class FoundationNetwork(Network):
    family = "foundation"
    scheme = FIVE_CLASS
    default_decoder: ClassVar[dict[str, Any]] = {"graph": "grammar"}
    ids: Tensor

    def __init__(
        self,
        base: str | bases.Description | None = DEFAULT_BASE,
        base_revision: str | None = None,
        pretrained: bool = True,
        frozen: bool = False,
        width: int = 1024,
        token_width: int = 256,
        layers: int = 8,
        heads: int = 8,
        dropout: float = 0.1,
        weighted: bool = True,
        window: int = 8192,
        margin: int = 2048,
        hmm: bool = False,
        f1: float = 0.0,
    ) -> None:
        """`base` is a folder, a Hugging Face ID, or None for the token embedding alone.

        With a `token_width` of 0 there is no token embedding, and with 0 `layers` no ModernBERT.
        """
        super().__init__()
        if not 0 <= 2 * margin < window <= LONGEST_WINDOW:
            raise TypeError(f"window must be over twice the margin, and {LONGEST_WINDOW} at most")
        if isinstance(base, str):
            base = bases.describe(base, base_revision)
        token_width = token_width if base else width
        if not (0 <= token_width < width if base else width > 0):
            raise TypeError(f"token_width is {token_width}, and must be below the width, {width}")
        self.architecture = {
            "base": base,
            "pretrained": pretrained,
            "frozen": frozen,
            "width": width,
            "token_width": token_width,
            "layers": layers,
            "heads": heads,
            "dropout": dropout,
            "weighted": weighted,
            "window": window,
            "margin": margin,
            "hmm": hmm,
            "f1": f1,
        }
        self.windowing = Windowing(window, margin)
        longest = (base or {}).get("transformers", {}).get("max_position_embeddings", window)
        if window > longest:
            raise TypeError(f"window is {window}, and the base reads at most {longest} bases")
        ids = (base["ids"] if base else PLANTCAD_IDS)[:5]
        self.register_buffer("ids", torch.tensor(ids), persistent=False)
        self.base = bases.build(base) if base else None
        self.embedding_projection: nn.Module = nn.Identity()
        if self.base and self.base.width != width - token_width:
            self.embedding_projection = nn.Linear(self.base.width, width - token_width)
        vocabulary = max(VOCABULARY, max(ids) + 1)
        self.token_embedding = nn.Embedding(vocabulary, token_width) if token_width else None
        self.head_encoder = modern_bert(width, layers, heads, dropout) if layers else None
        self.classifier = GatedClassifier(width, TAGS, dropout)
        self.bias = nn.Parameter(torch.tensor(ROUGH_SHARES).log())
        self.train()

    def begin_training(self, fresh: bool) -> None:
        if fresh and self.base and self.architecture["pretrained"]:
            self.base.load_state_dict(bases.pretrained(self.architecture["base"]).state_dict())

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if self.base and self.architecture["frozen"]:
            self.base.eval().requires_grad_(False)
        return self

    def forward(self, tokens: Tensor) -> Tensor:
        ids = self.ids[both_strands(tokens & BASE_BITS).int()]
        parts = []
        if self.base:
            with torch.set_grad_enabled(torch.is_grad_enabled() and self.base.training):
                states = self.base(ids)
            parts.append(self.embedding_projection(states))
        if self.token_embedding:
            parts.append(self.token_embedding(ids))
        states = torch.cat(parts, dim=-1).flatten(0, 1)
        if self.head_encoder:
            states = encode(self.head_encoder, states)
        return self.classifier(states).float().unflatten(0, ids.shape[:2]) + self.bias

    def scores(self, tokens: Tensor) -> Tensor:
        # The runner's batches suit far smaller networks.
        windows = max(1, GPU_PASS_BASES // tokens.shape[1]) if tokens.is_cuda else 1
        return torch.cat([Network.scores(self, part) for part in tokens.split(windows)])

    def unrounded_scores(self, logits: Tensor) -> Tensor:
        return class_logits(logits)

    def quantize(self, logits: Tensor, tokens: Tensor) -> Tensor:
        return quantize_tags(logits)
