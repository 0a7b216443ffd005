"""Loading by Hugging Face ID, through the real client and a local stand-in for the Hub."""

import hashlib
import json
import shutil
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import huggingface_hub
import pytest
import torch

from foundation_parts import HEAD, caduceus_folder, cnet_folder, run
from genecad.errors import GenecadError
from genecad.models import folder
from genecad.models.choose import choose_model
from genecad.models.foundation import FoundationNetwork
from genecad.models.foundation.checkpoint import CNET
from genecad.models.foundation.masked import load_masked
from genecad.models.hub import PINNED_CODE, trusting_remote_code

MAIN, OLD = "a" * 40, "b" * 40
TOKENS = torch.tensor([[0, 1, 2, 3, 4, 0, 0]], dtype=torch.uint8)


class Hub(BaseHTTPRequestHandler):
    """Serves the folders owner/name/COMMIT, and refuses everything else."""

    def do_GET(self):
        parts = urlsplit(self.path).path.removeprefix("/api/models").strip("/").split("/")
        owner, name, action, revision, file, *_ = [*parts, None, "main", None]
        commit = {"main": MAIN, "old": OLD, None: MAIN}.get(revision, revision)
        files = sorted((self.server.root / owner / name / commit).glob("*"))
        if action == "resolve" and files:
            body = (files[0].parent / file).read_bytes()
        elif action == "tree":
            rows = [
                {"path": f.name, "size": f.stat().st_size, "oid": etag(f.read_bytes())}
                for f in files
            ]
            body = json.dumps([row | {"type": "file"} for row in rows]).encode()
        else:
            siblings = [{"rfilename": each.name} for each in files]
            body = json.dumps(
                {"id": f"{owner}/{name}", "sha": commit, "siblings": siblings}
            ).encode()
        self.server.requests.append(self.path)
        self.send_response(200 if files else 403)
        headers = {"Content-Length": len(body), "ETag": etag(body), "X-Repo-Commit": commit}
        for key, value in headers.items():
            self.send_header(key, str(value))
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


def etag(content):
    return hashlib.sha1(content).hexdigest()


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.root, server.requests = tmp_path / "hub", []
        place = {"endpoint": f"http://127.0.0.1:{server.server_port}", "cache_dir": tmp_path / "c"}
        client = partial(huggingface_hub.snapshot_download, token=False, **place)
        monkeypatch.setattr(huggingface_hub, "snapshot_download", client)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(
            "transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "m")
        )
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def go_offline(hub, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    hub.requests.clear()


def cnet_checkpoint(base, head):
    """Saves a model on the cnet as the authors would, and gives its logits."""
    with trusting_remote_code(True):
        network = FoundationNetwork(str(base), **HEAD | {"heads": 8}).eval()
    tensors = {k.replace("base.", "base_encoder."): v for k, v in network.state_dict().items()}
    del tensors["base_encoder.model.backbone.rev_proj.weight"]
    head.mkdir(parents=True)
    torch.save({"state_dict": tensors}, head / "model.ckpt")
    return network(TOKENS)


def test_the_plant_model_runs_its_pinned_code_and_works_offline(hub, monkeypatch):
    base = cnet_folder(hub.root / CNET / PINNED_CODE[CNET])
    (base / "model.safetensors").write_text("The checkpoint holds the weights that count.")
    logits = cnet_checkpoint(base, hub.root / "plantcad/genecad_plant" / MAIN)
    assert f"plantcad/genecad_plant@{MAIN}" in run("download", "-m", "plant")
    assert not any("safetensors" in path for path in hub.requests)
    go_offline(hub, monkeypatch)
    model = choose_model(mode="plant")
    assert model.name == f"plantcad/genecad_plant@{MAIN} on {CNET}@{PINNED_CODE[CNET]}"
    torch.testing.assert_close(model.network(TOKENS), logits)
    assert not hub.requests


def test_other_remote_code_needs_trust_each_time(hub, tmp_path):
    base = cnet_folder(hub.root / "emarro/pcad2_vert_small" / MAIN)
    cnet_checkpoint(base, hub.root / "plantcad/genecad_animal" / MAIN)
    with pytest.raises(GenecadError, match="--trust-remote-code"):
        choose_model(mode="animal")
    run("download", "-m", "animal", "--trust-remote-code", "-o", tmp_path / "saved")
    with pytest.raises(GenecadError, match="--trust-remote-code"):
        choose_model(tmp_path / "saved")
    model = choose_model(tmp_path / "saved", trust_remote_code=True)
    assert model.decoder["transitions"] == "animal"


def test_the_pin_covers_no_other_revision(hub):
    cnet_folder(hub.root / CNET / MAIN)
    with pytest.raises(GenecadError, match="--trust-remote-code"):
        FoundationNetwork(CNET, "main", **HEAD)


def test_a_missing_cuda_package_is_named_with_what_to_do(hub):
    cnet_folder(hub.root / CNET / PINNED_CODE[CNET], code="import absent_cuda_kernels\n")
    with pytest.raises(GenecadError, match=r"(?s)absent_cuda_kernels.*NVIDIA GPU"):
        FoundationNetwork(CNET, **HEAD)


def test_a_refused_download_says_what_to_do_and_nothing_takes_its_place(hub, tmp_path):
    (fasta := tmp_path / "genome.fa").write_text(f">a\n{'ACGT' * 100}\n")
    message = run("predict", "-i", fasta, "-o", tmp_path / "out", "-m", "plant", fails=True)
    assert "plantcad/genecad_plant" in message and "genecad download" in message
    assert not list(tmp_path.glob("out/*.gff"))


def test_a_saved_model_loads_by_id_at_the_revision_asked_for(hub, tiny_model):
    for commit in (MAIN, OLD):
        shutil.copytree(tiny_model, hub.root / "lab/moss" / commit)
    assert choose_model("lab/moss").name == f"lab/moss@{MAIN}"
    model = choose_model("lab/moss", revision="old")
    assert (model.name, model.digest) == (f"lab/moss@{OLD}", folder.load(tiny_model).digest)


def test_a_downloaded_base_serves_training_and_curation_offline(hub, monkeypatch):
    caduceus_folder(hub.root / "lab/base" / MAIN)
    run("download", "--base-model", "lab/base")
    go_offline(hub, monkeypatch)
    network = FoundationNetwork("lab/base", **HEAD)
    network.begin_training(fresh=True)
    assert network.architecture["base"]["revision"] == MAIN
    assert torch.equal(
        network.base.embedding.weight, load_masked("lab/base").model.embedding.weight
    )
    assert not hub.requests


def test_a_protein_screen_is_downloaded_with_its_encoder_and_no_bar(hub, monkeypatch):
    encoder, screen = (hub.root / "lab" / name / MAIN for name in ("encoder", "screen"))
    caduceus_folder(encoder)
    screen.mkdir(parents=True)
    (screen / "trees.json").write_text("{}")
    (screen / "config.json").write_text('{"protein_screen": {"encoder": "lab/encoder"}}')
    printed = run("download", "--protein-screen", "lab/screen")
    names = [line.split("\t")[0] for line in printed.splitlines()]
    assert names == [f"lab/screen@{MAIN}", f"lab/encoder@{MAIN}"]
    go_offline(hub, monkeypatch)
    assert run("download", "--protein-screen", "lab/screen") == printed
