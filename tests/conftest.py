import os
import shutil
import subprocess
from pathlib import Path

import pytest

SHARED = Path(__file__).parents[2] / "shared"


def pytest_make_parametrize_id(val, argname):
    """Compressed bytes hold the time, and parallel workers must agree on each test's name."""
    return argname if isinstance(val, bytes) else None


def unavailable(reason):
    """Users may lack outside data and tools; CI may not."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "data").is_dir():
        unavailable("needs the maintainers' reference data in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def tool():
    def find(name):
        return shutil.which(name) or unavailable(f"needs the program {name} on PATH")

    return find


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """The folder of a small untrained model."""
    import torch

    from genecad.models import folder
    from genecad.models.compact import CompactNetwork

    torch.manual_seed(0)
    widths, dilations = (8, 16, 16, 16), ((1, 2), (1,), (1,))
    network = CompactNetwork(widths, dilations, 8, first_widths=(8, 8), first_dilations=((1,), ()))
    path = tmp_path_factory.mktemp("models") / "tiny"
    folder.save(path, network, network.default_decoder, training={})
    return path


@pytest.fixture
def lineage(shared, tmp_path):
    """A small BUSCO lineage. Debian's Python is too old for tarfile's safe extraction."""
    archive = shared / "data/busco/embryophytapart_odb10.tar.gz"
    subprocess.run(["tar", "-xzf", archive, "-C", tmp_path], check=True)
    return tmp_path / "embryophytapart_odb10"
