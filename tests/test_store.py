import zipfile
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest
import zarr

from genecad.errors import GenecadError
from genecad.io import formats, store
from genecad.io.store import Sequences, Span, Store, Track, write_store
from genecad.stages.shards import divide

BACKGROUND = np.array([0, -16, 0, -128, -128], np.int8)


def write(path, rows, origin=0):
    with write_store(path) as writer:
        sequences = Sequences(["é|1"], np.array([origin, origin + len(rows)]))
        writer.describe("scores", {"origin": origin}, sequences)
        array = writer.array("rows", np.int8, rows.shape[1:])
        random = np.random.default_rng(0)
        pieces = random.permutation(
            list(pairwise([0, *sorted(random.integers(0, len(rows), 9)), len(rows)]))
        )
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(lambda piece: array.put(int(piece[0]), rows[slice(*piece)]), pieces))
    return Store(path, "scores")


@pytest.mark.parametrize("seed", range(3))
def test_rows_put_in_any_order_read_back_across_stores(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(store, "CHUNK", 64)
    random = np.random.default_rng(seed)
    rows, origin = random.integers(-128, 128, (600, 18)).astype(np.int8), 2**32
    cuts = [0, 128, int(random.integers(129, 600)), 600]
    stores = [write(tmp_path / str(a), rows[a:b], origin + a) for a, b in pairwise(cuts)]
    span = Span(Track(stores, "rows"), origin, origin + 600)
    for start, end in random.integers(0, 650, (50, 2)).tolist():
        assert np.array_equal(span[start:end], rows[start:end])
    assert stores[0].sequences().names == ["é|1"]


def write_sparse(path, rows, kept, origin, random):
    """Puts the kept rows as islands, some of them abutting, in any order."""
    cuts = {0, len(rows), *np.flatnonzero(np.diff(kept)) + 1, *random.integers(0, len(rows), 5)}
    islands = [(int(a), int(b)) for a, b in pairwise(sorted(cuts)) if kept[a]]
    random.shuffle(islands)
    with write_store(path) as writer:
        header = {"origin": origin, "shard": {"end": origin + len(rows)}}
        writer.describe("scores", header, Sequences(["c"], np.array([origin, origin + len(rows)])))
        array = writer.sparse_array("scores", BACKGROUND)
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(lambda island: array.put(island[0], rows[slice(*island)]), islands))
    return Store(path, "scores")


@pytest.mark.parametrize("seed", range(10))
def test_a_sparse_array_reads_like_the_dense_one(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(store, "SMALL_CHUNK", 16)
    random, origin = np.random.default_rng(seed), 2**32
    kept = (random.random(60) < seed / 9).repeat(10)
    rows = np.where(kept[:, None], random.integers(-128, 128, (600, 5), np.int8), BACKGROUND)
    stores = [
        write_sparse(tmp_path / str(a), rows[a:b], kept[a:b], origin + a, random)
        for a, b in pairwise([0, 128, int(random.integers(129, 600)), 600])
    ]
    track = Track(stores, "scores")
    for start, end in np.sort(random.choice(601, (30, 2), replace=False)).tolist():
        span = Span(track, origin + start, origin + end)
        assert np.array_equal(span[:], rows[start:end])
        edges = np.flatnonzero(np.diff(kept[start:end], prepend=False, append=False))
        assert np.array_equal(span.islands(), edges.reshape(-1, 2))
        assert np.array_equal(span.rows(span.islands()), rows[start:end][kept[start:end]])
    with pytest.raises(IndexError):
        track.read(origin, origin + 601)


def test_skipped_bases_take_no_room(tmp_path):
    with write_store(tmp_path / "a.zip") as writer:
        header = {"origin": 0, "shard": {"end": 10**10}}
        writer.describe("scores", header, Sequences(["c"], np.array([0, 10**10])))
        writer.sparse_array("scores", BACKGROUND).put(5 * 10**9, np.ones((2, 5), np.int8))
    assert (tmp_path / "a.zip").stat().st_size < 10_000
    group = zarr.open_group(zarr.storage.ZipStore(tmp_path / "a.zip"), mode="r")
    assert group["scores_islands"][:].tolist() == [[5 * 10**9, 5 * 10**9 + 2, 0]]
    assert np.array_equal(group["scores_background"][0], BACKGROUND)


def test_a_store_is_plain_zarr(tmp_path):
    rows = np.arange(36, dtype=np.int8).reshape(2, 18)
    write(tmp_path / "a.zip", rows)
    group = zarr.open_group(zarr.storage.ZipStore(tmp_path / "a.zip"), mode="r")
    assert np.array_equal(group["rows"][:], rows)
    assert group["names"][:].tobytes().decode() == "é|1\n"
    assert group.attrs["format_version"] == 2


def test_damaged_newer_and_other_files_are_refused(tmp_path, monkeypatch):
    path = tmp_path / "a.zip"
    opened = write(path, np.random.default_rng(0).integers(0, 99, (9000, 18)).astype(np.int8))
    with pytest.raises(GenecadError, match="genecad-scores, not a file of `genecad tokenize`"):
        Store(path, "genome")
    with monkeypatch.context() as patch, pytest.raises(GenecadError, match="Upgrade"):
        patch.setitem(formats.FORMAT_VERSIONS, "scores", 0)
        Store(path, "scores")
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)
    with pytest.raises(GenecadError, match="damaged"):
        Track([opened], "rows").read(0, 10)
    path.write_bytes(data[:-100])
    with pytest.raises(GenecadError, match="damaged"):
        Store(path, "scores")
    zipfile.ZipFile(path, "w").close()
    with pytest.raises(GenecadError, match="damaged"):
        Store(path, "scores")


@pytest.mark.parametrize("seed", range(20))
def test_shards_tile_the_genome_and_their_number_follows_bases(seed):
    random = np.random.default_rng(seed)
    borders = np.cumsum([0, *np.ceil(10 ** random.uniform(0, 4, 300)).astype(int)])
    size = int(random.integers(500, 30_000))
    groups = divide(borders, size)
    shards = [shard for group in groups for shard in group]
    assert [shard.start for shard in shards] == [0, *(shard.end for shard in shards[:-1])]
    assert shards[-1].end == borders[-1]
    assert all(0 < shard.end - shard.start <= size for shard in shards)
    assert all(group[-1].end in borders for group in groups)
    assert len(shards) <= 3 * borders[-1] / size + 1
