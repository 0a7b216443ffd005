"""Runs under the limits that clusters and containers set."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import genecad
from staging import SMALL_MODEL, real_genome, write_fasta

KERNEL = """
from numba import njit

@njit(cache=True)
def double(x):
    return 2 * x
"""
# Root may write anywhere, so the refusal is made in Python.
READ_ONLY = """
import os, sys
os.access = lambda *_, **__: False
def refuse(event, arguments):
    if event in ("os.mkdir", "tempfile.mkstemp") or event == "open" and arguments[2] & os.O_RDWR:
        if "site" + os.sep + "genecad" in str(arguments[0]):
            raise PermissionError
sys.addaudithook(refuse)
"""
CALL = "from genecad.kernel import double; print(double(2), len(double.stats.cache_hits))"


@pytest.mark.parametrize("has_home", [True, False])
def test_a_read_only_install_runs_and_uses_what_was_compiled_into_it(tmp_path, has_home):
    package, home, temporary = tmp_path / "site" / "genecad", tmp_path / "home", tmp_path / "tmp"
    source = Path(genecad.__file__).parent
    shutil.copytree(source, package, ignore=lambda _, names: [n for n in names if n[-3:] != ".py"])
    (package / "kernel.py").write_text(KERNEL)
    temporary.mkdir()
    home.mkdir() if has_home else home.touch()
    environment = {"PYTHONPATH": package.parent, "HOME": home, "TMPDIR": temporary}

    def call(script):
        command = [sys.executable, "-c", script]
        return subprocess.check_output(command, env=environment, text=True).split()

    assert call(CALL) == ["4", "0"]
    assert call(READ_ONLY + CALL) == ["4", "1"]
    assert bool(list(home.rglob("*.nbi"))) == has_home
    assert not list(temporary.iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="other systems ignore this limit")
def test_a_small_address_space_is_named_without_a_traceback(tmp_path):
    fasta = write_fasta(tmp_path / "g.fa", real_genome((0, 500)))
    command = [sys.executable, "-m", "genecad", "predict", "-i", fasta, "-o", tmp_path]
    limited = subprocess.run(
        ["bash", "-c", 'ulimit -v 750000; exec "$@"', "-", *command, "--model", SMALL_MODEL],
        env=os.environ | {"OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    assert limited.returncode == 1
    assert "limited to 0.7 GiB" in limited.stderr and "Traceback" not in limited.stderr
