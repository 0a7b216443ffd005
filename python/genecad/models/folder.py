"""A saved model: a folder with `config.json` and `model.safetensors`."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_model, save_model

from genecad.errors import GenecadError
from genecad.io.atomic import atomic_path
from genecad.models.network import Network, Windowing

FORMAT_VERSION = 3
CONFIG, WEIGHTS = "config.json", "model.safetensors"
SHIPPED = Path(__file__).parents[1] / "data" / "models"
DEFAULT_MODEL = "compact"

# Imported on demand, because some families need an extra.
FAMILIES = {
    "compact": "genecad.models.compact:CompactNetwork",
    "compact-paired": "genecad.models.compact.paired:PairedNetwork",
    "foundation": "genecad.models.foundation:FoundationNetwork",
    "tiberius": "genecad.models.tiberius:TiberiusNetwork",
}


@dataclass
class Model:
    name: str
    network: Network
    decoder: dict[str, Any]
    """The fields of `DecodeOptions` that suit this model."""
    digest: str
    """Identifies the weights and the architecture."""


def network_class(family: str) -> type[Network]:
    return resolve_name(FAMILIES[family])


def save(folder: Path, network: Network, decoder: dict[str, Any], training: dict[str, Any]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    config = {
        "format_version": FORMAT_VERSION,
        "family": network.family,
        "architecture": network.architecture,
        "windowing": asdict(network.windowing),
        "scheme": network.scheme.name,
        "decoder": decoder,
        "training": training,
    }
    with atomic_path(folder / WEIGHTS) as temporary:
        save_model(network, str(temporary))
        temporary.chmod(folder.stat().st_mode & 0o666)  # safetensors lets only the owner read.
    with atomic_path(folder / CONFIG) as temporary:
        temporary.write_text(json.dumps(config, indent=2) + "\n")


def load(name: str | Path = DEFAULT_MODEL) -> Model:
    """Loads a shipped model by its name, or a saved one by its folder, on the CPU."""
    shipped = {path.name: path for path in SHIPPED.glob("*")}
    folder = shipped.get(str(name), Path(name))
    if not (folder / CONFIG).is_file():
        raise GenecadError(
            f"{name}: neither a folder with a {CONFIG} nor a shipped model ({', '.join(shipped)})"
        )
    try:
        config = json.loads((folder / CONFIG).read_bytes())
        if config["format_version"] > FORMAT_VERSION:
            raise GenecadError(
                f"{folder}: the model has format {config['format_version']}, and this genecad "
                f"reads up to {FORMAT_VERSION}. Upgrade genecad."
            )
        network = _build(config)
        decoder = dict(config["decoder"])
    except (ValueError, KeyError, TypeError) as error:
        raise GenecadError(f"{folder / CONFIG}: not a genecad model: {error!r}") from error
    try:
        load_model(network, folder / WEIGHTS)
    except (SafetensorError, RuntimeError, OSError) as error:
        raise GenecadError(f"{folder / WEIGHTS}: damaged weights: {error}") from error
    if not all(torch.isfinite(weight).all() for weight in network.parameters()):
        raise GenecadError(f"{folder / WEIGHTS}: damaged weights: some are not finite")
    with (folder / WEIGHTS).open("rb") as weights:
        digest = hashlib.file_digest(weights, "sha256")
    digest.update(json.dumps(config["architecture"], sort_keys=True).encode())
    if "windowing" in config:
        digest.update(json.dumps(config["windowing"], sort_keys=True).encode())
    return Model(folder.resolve().name, network.eval(), decoder, digest.hexdigest()[:16])


def _build(config: dict[str, Any]) -> Network:
    family = config["family"]
    if config["format_version"] < 3:  # These leave the window and the scheme to the family.
        family = "compact-paired" if family == "compact" else family
        return network_class(family)(**config["architecture"])
    network = network_class(family)(**config["architecture"])
    windowing = Windowing(**config["windowing"])
    if (config["scheme"], windowing.grid) != (network.scheme.name, network.windowing.grid):
        raise ValueError(f"the scheme or the grid is not that of a {family} model")
    network.windowing = windowing
    return network
