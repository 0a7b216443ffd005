"""Starts each Python in the image. numba reuses compiled code only on the same model of processor,
so the image names a target that nearly all x86 processors share. Others compile their own."""

import os
from pathlib import Path

if {"avx2", "bmi2", "f16c", "fma", "movbe"} <= set(Path("/proc/cpuinfo").read_text().split()):
    os.environ.setdefault("NUMBA_CPU_NAME", "x86-64-v3")
    os.environ.setdefault("NUMBA_CPU_FEATURES", "")
