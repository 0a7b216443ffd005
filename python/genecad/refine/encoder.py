"""A protein language model, as a function from proteins to their mean hidden states."""

import copy
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from numpy.typing import NDArray
from sentencepiece import SentencePieceProcessor
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModel, AutoTokenizer, T5EncoderModel
from transformers.utils import logging

from genecad.errors import GenecadError
from genecad.models.foundation import bases, outside
from genecad.models.hub import Snapshot, fetch
from genecad.scoring.devices import choose_devices, has_bfloat16, one_thread_each

T5_VOCABULARY = "spiece.model"
BATCH_TOKENS = {"cpu": 1024, "cuda": 8192}

Tokenized = tuple[list[int], slice]
"""Token IDs, and the ones whose states are averaged."""


def fetch_encoder(source: str, revision: str | None = None) -> Snapshot:
    snapshot = bases.fetch_weights({"source": source, "revision": revision})
    return fetch(source, snapshot.revision, [T5_VOCABULARY]) if _is_t5(snapshot) else snapshot


def _is_t5(snapshot: Snapshot) -> bool:
    return bases.read_config(snapshot).get("model_type") == "t5"


class Encoder:
    """ProtT5 as ReelProtein uses it, or a model of the ESM kind. Threads can share one."""

    def __init__(self, snapshot: Snapshot, device: str = "cpu", exact: bool = False) -> None:
        """`exact` keeps float32 where the hardware has bfloat16."""
        is_t5 = _is_t5(snapshot)
        logging.disable_progress_bar()
        logging.set_verbosity_error()  # The unused language head would be reported at length.
        model = outside.from_pretrained(T5EncoderModel if is_t5 else AutoModel, snapshot, False)
        with outside.building(snapshot, remote=False):
            self._tokenize = (_t5_tokenizer if is_t5 else _esm_tokenizer)(snapshot)
        self.device = choose_devices(device, "0")[0]
        halved = not exact and has_bfloat16(self.device)
        self._model = model.to(self.device, torch.bfloat16 if halved else torch.float32).eval()
        self.width: int = model.config.hidden_size

    def embed(
        self,
        proteins: Sequence[str],
        threads: int = 1,
        check: Callable[[], None] = lambda: None,
    ) -> NDArray[np.float32]:
        """(proteins, width), for proteins without their stop. `check` may raise to end it."""
        vectors = np.empty((len(proteins), self.width), dtype=np.float32)
        batches = list(_batches(proteins, BATCH_TOKENS[self.device.type]))
        texts = ([proteins[index] for index in batch] for batch in batches)
        threads = threads if self.device.type == "cpu" else 1
        with one_thread_each(), ThreadPoolExecutor(threads) as pool:
            try:
                for batch, means in zip(batches, pool.map(self._embed_batch, texts), strict=True):
                    vectors[batch] = means
                    check()
            finally:
                pool.shutdown(cancel_futures=True)
        return vectors

    @torch.inference_mode()
    def _embed_batch(self, proteins: list[str]) -> NDArray[np.float32]:
        rows, averaged = zip(*map(self._tokenize, proteins), strict=True)
        ids = pad_sequence([torch.tensor(row) for row in rows], batch_first=True).to(self.device)
        mask = torch.arange(ids.shape[1]) < torch.tensor([[len(row)] for row in rows])
        # Before transformers 5, ESM keeps tables for the last length that it saw. So each batch
        # gets modules of its own around the shared weights.
        shared = {id(each): each for each in (self._model.config, *self._model.parameters())}
        try:
            states = copy.deepcopy(self._model, shared)(ids, mask.to(self.device))[0]
        except torch.OutOfMemoryError as error:
            raise GenecadError(
                f"the GPU has too little memory for proteins of {ids.shape[1]:,} residues"
            ) from error
        means = [each[part].float().mean(0) for each, part in zip(states, averaged, strict=True)]
        return torch.stack(means).cpu().numpy()


def _batches(proteins: Sequence[str], tokens: int) -> Iterator[list[int]]:
    """Indices of proteins of about one length, the longest first."""
    order = sorted(range(len(proteins)), key=lambda index: -len(proteins[index]))
    start = 0
    while start < len(order):
        count = max(1, tokens // len(proteins[order[start]]))
        yield order[start : start + count]
        start += count


def _esm_tokenizer(snapshot: Snapshot) -> Callable[[str], Tokenized]:
    tokenizer = AutoTokenizer.from_pretrained(snapshot.folder, trust_remote_code=False)
    ids, first, last = tokenizer.get_vocab(), tokenizer.cls_token_id, tokenizer.eos_token_id
    if first is None or last is None or not ids.keys() >= set("ACDEFGHIKLMNPQRSTVWXY"):
        raise GenecadError(f"{snapshot}: this is no protein model of the ESM or the ProtT5 kind")

    def tokenize(protein: str) -> Tokenized:
        return [first, *(ids[each] for each in protein), last], slice(1, 1 + len(protein))

    return tokenize


def _t5_tokenizer(snapshot: Snapshot) -> Callable[[str], Tokenized]:
    # ProtT5's vocabulary is not of the unigram kind, which T5's fast tokenizer assumes.
    pieces = SentencePieceProcessor(model_file=str(snapshot.folder / T5_VOCABULARY))

    def tokenize(protein: str) -> Tokenized:
        residues = re.sub("[UZO]", "X", protein) + "*"
        return [*pieces.encode(" ".join(residues)), pieces.eos_id()], slice(len(residues))

    return tokenize
