import gzip
import os
import subprocess

import numpy as np
import pysam
import pytest

from genecad.errors import GenecadError
from genecad.io import fasta
from genecad.io.fasta import read_fasta, read_pieces
from genecad.tokens import to_letters

CLEAN = b">a first\nACGTAC\nGTNN\n>b|1\nTTGA\n"
RECORDS = {"a": "ACGTACGTNN", "b|1": "TTGA"}


def letters(path):
    return {name: to_letters(tokens) for name, tokens in read_fasta(path)}


@pytest.fixture
def saved(tmp_path):
    def save(data):
        (tmp_path / "genome.txt").write_bytes(data)
        return tmp_path / "genome.txt"

    return save


@pytest.mark.parametrize(
    "data",
    [
        CLEAN,
        CLEAN.replace(b"\n", b"\r\n"),
        CLEAN.replace(b"\n", b"\r"),
        CLEAN.replace(b"\n", b" \n\n"),
        b"\xef\xbb\xbf" + CLEAN,
        b"\n\n" + CLEAN.rstrip(),
        CLEAN.lower(),
        CLEAN.replace(b"NN", b"Ry"),
        CLEAN.replace(b"first", b"caf\xe9 >x"),
        CLEAN.replace(b"AC\nGT", b"ACGT"),
        gzip.compress(CLEAN),
        gzip.compress(CLEAN[:12]) + gzip.compress(CLEAN[12:]),
    ],
)
def test_files_as_users_save_them_give_the_same_records(saved, data):
    assert letters(saved(data)) == RECORDS


@pytest.mark.parametrize("block", range(3, 40, 4))
def test_listeners_get_each_header_once_and_the_letters_as_written(saved, block):
    headers, written = [], bytearray()
    path = saved(b">a [location=plastid]\r\nACgt\r\nRy\r\n>b\n>c x\nN")
    list(read_pieces(path, block, headers.append, written.extend))
    assert (headers, written) == ([b"a [location=plastid]", b"b", b"c x"], b"ACgtRyN")


def test_a_pipe_is_read(saved, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with subprocess.Popen(["cp", saved(gzip.compress(CLEAN)), tmp_path / "pipe"]):
        assert letters(tmp_path / "pipe") == RECORDS


def test_a_name_that_looks_like_a_url_is_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data:genome").write_bytes(CLEAN)
    assert letters("data:genome") == RECORDS


def test_bgzip_is_read_unless_it_is_cut_between_blocks(tmp_path):
    path = tmp_path / "genome.bgz"
    with pysam.BGZFile(str(path), "wb") as stream:
        stream.write(CLEAN)
    assert letters(path) == RECORDS
    whole = path.read_bytes()
    path.write_bytes(whole + gzip.compress(b">chloroplast\nAC\n"))
    assert letters(path) == RECORDS | {"chloroplast": "AC"}
    path.write_bytes(whole.removesuffix(fasta.BGZF_END))
    with pytest.raises(GenecadError, match="truncated"):
        letters(path)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is empty"),
        (b">a\n>b\n", "holds no bases"),
        (b">a x\nAC\n>a y\nAC\n", "line 3: duplicate sequence name 'a'"),
        (b">a\r\nAC\r\n>b\r\nAC\r\nA-C\r\n", "line 5: '-' in sequence 'b'"),
        (b">p\nMKVLE*\n", "line 2: 'L' .* protein"),
        (b"@read\nACGT\n+\nIIII\n", "FASTQ"),
        (b"<!DOCTYPE html>\n<html>", "HTML"),
        (b"ACGT\n", "no '>' starts it"),
        (CLEAN.decode().encode("utf-16"), "UTF-16"),
        (b"BZh91AY&SY", "bzip2"),
        (b">\nACGT\n", "line 1: a record without a name"),
        (b">caf\xe9\nACGT\n", "not UTF-8"),
        (b">a\nACGT>b\nAC\n", "line 2: .* line break is missing"),
        (b">" + b"a" * 1001 + b"\nAC", "name of over"),
        (gzip.compress(CLEAN)[:-6], "truncated"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_refused_with_its_place_and_cause(saved, data, message):
    with pytest.raises(GenecadError, match=rf"genome\.txt.*{message}"):
        letters(saved(data))


def test_a_missing_file_and_a_folder_are_refused(tmp_path):
    for path in (tmp_path / "absent", tmp_path):
        with pytest.raises(GenecadError, match="cannot be read"):
            letters(path)


@pytest.mark.parametrize(
    "limit", ["MAX_SEQUENCES", "MAX_BASES", "MAX_POSITION", "MAX_HEADER_BYTES"]
)
def test_input_past_a_limit_is_refused(saved, monkeypatch, limit):
    monkeypatch.setattr(fasta, limit, 1)
    with pytest.raises(GenecadError, match="over 1 "):
        letters(saved(CLEAN))


@pytest.mark.parametrize("seed", range(40))
def test_blocks_may_be_cut_anywhere(saved, seed):
    random = np.random.default_rng(seed)
    lines, expected = [], {}
    for number in range(6):
        rows = ["".join(random.choice(list("ACGTN"), n)) for n in random.integers(0, 9, number)]
        lines += [f">s{number} about > it", *rows]
        expected[f"s{number}"] = "".join(rows)
    ending, block = random.choice(["\n", "\r\n"]), int(random.integers(1, 30))
    found = {}
    for name, tokens in read_pieces(saved(ending.join(lines).encode()), block):
        found[name] = found.get(name, "") + to_letters(tokens)
    assert found == expected
    with pytest.raises(GenecadError, match=f"line {len(lines) + 1}: '!'"):
        list(read_pieces(saved(ending.join([*lines, "A!"]).encode()), block))
