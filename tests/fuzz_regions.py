"""Damaged RepeatMasker, BED and GFF files must give sorted regions, or a GenecadError.

For a long run: python tests/fuzz_regions.py SECONDS
"""

import random
from itertools import pairwise

from fuzz_annotation import FRAGMENTS
from fuzzing import damage_rows, fuzz
from genecad.errors import GenecadError
from genecad.io.annotation_rows import MAX_POSITION
from genecad.io.bed import read_intervals

REPEATMASKER = """\
   SW   perc perc perc  query     position in query    matching  repeat        position in repeat
score   div. del. ins.  sequence  begin end   (left)   repeat    class/family  begin  end (left) ID

  463    1.3  0.6  1.7  c             1    10   (90) + Copia-1   LTR/Copia         1   10  (500)  1
   15   20.1  0.0  0.0  c            21    28   (72) + (TA)n     Simple_repeat     1    8    (0)  2
 1274   18.0  3.1  0.4  c             6    20   (80) C hAT-3     DNA/hAT       (310)   15     1 3 *
   12    9.9  0.0  0.0  c            51    70   (30) + A-rich    Low_complexity    1   20    (0)  4
  302    7.7  0.0  2.0  c            31    40   (60) C rnd-1     Unknown         (0)   10      1  5
"""
BED = "track name=repeats\nc\t0\t10\tCopia\nc\t5\t20\nd\t30\t40\tx\t0\t+\t30\t40\n"
GFF = """\
##gff-version 2
c\tRepeatMasker\tsimilarity\t1\t10\t1.3\t+\t.\tTarget "Motif:Copia-1" 1 10
c\tRepeatMasker\tsimilarity\t21\t28\t20.1\t+\t.\tTarget "Motif:(TA)n" 1 8
"""


def survives(seed, path):
    """Whether the file was read. Any other failure than a clean refusal is raised."""
    rng = random.Random(seed)
    lines = rng.choice((REPEATMASKER, REPEATMASKER, BED, GFF)).splitlines(keepends=True)
    path.write_bytes(damage_rows(lines, FRAGMENTS, rng))
    try:
        regions = read_intervals(path)
    except GenecadError as error:
        assert str(path) in str(error)
        return False
    for intervals in regions.values():
        edges = [-1, *(edge for interval in intervals for edge in interval), MAX_POSITION + 1]
        assert all(left < right for left, right in pairwise(edges))
    return True


if __name__ == "__main__":
    fuzz(survives)
