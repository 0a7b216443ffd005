"""What the fuzz scripts share."""

import gzip
import logging
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory


def damage_rows(lines, fragments, rng):
    """The lines as bytes, with some columns spoilt, and at times gzipped or cut short."""
    rows = [line.encode().split(b"\t") for line in lines]
    for _ in range(rng.choice((1, 2, 3, 10))):
        columns, other = rng.choice(rows), rng.choice(rows)
        at = rng.randrange(len(columns))
        cut = rng.randint(0, len(columns[at]))
        match rng.randrange(6):
            case 0:
                columns[at] = rng.choice(fragments)
            case 1:
                columns[at] = columns[at][:cut] + rng.choice(fragments) + columns[at][cut:]
            case 2:
                columns[at] = other[min(at, len(other) - 1)]
            case 3:
                rows.insert(rng.randrange(len(rows)), list(columns))
            case 4:
                columns[at] = columns[at][:cut] + columns[at][cut + rng.randint(1, 9) :]
            case 5:
                columns[:] = [b""]
    data = b"".join(b"\t".join(columns) for columns in rows)
    data = bytearray(gzip.compress(data) if rng.random() < 0.1 else data)
    if data and rng.random() < 0.1:
        data[rng.randrange(len(data))] = rng.randrange(256)
    return data[: rng.randint(0, len(data))] if rng.random() < 0.1 else data


def fuzz(survives):
    """Calls survives(seed, path) for as many CPU seconds as the command line gives."""
    logging.disable()
    deadline, seed, read = time.process_time() + float(sys.argv[1]), 0, 0
    with TemporaryDirectory() as folder:
        try:
            while time.process_time() < deadline:
                seed += 1
                read += survives(seed, Path(folder, "damaged.txt"))
        finally:
            print(f"stopped at seed {seed}: {read} files were read, and the others refused")
