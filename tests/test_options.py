"""Each option is declared once, and the commands, the API and the pipeline's schema follow."""

import inspect
import json
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

import pytest

import genecad
from genecad.cli.predict import command
from genecad.declare import build, rule_of, type_of
from genecad.options import PredictOptions

DECLARED = {each.name: each for each in fields(PredictOptions)}
SCHEMA = json.loads((Path(__file__).parents[1] / "nextflow_schema.json").read_text())
PARAMETERS = {
    name: rule for group in SCHEMA["$defs"].values() for name, rule in group["properties"].items()
}
JSON_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", Sequence: "string"}
# The pipeline sets these for each task itself, or has no use for them.
SET_BY_THE_PIPELINE = {"device", "gpus", "batch_size", "threads", "shard_size", "quiet"}
NOT_IN_THE_PIPELINE = {"top_n_contigs", "min_transcript_length", "protein_encoder"}
IN_THE_PIPELINE = [
    name
    for name, each in DECLARED.items()
    if rule_of(each).help and name not in SET_BY_THE_PIPELINE | NOT_IN_THE_PIPELINE
]


def test_the_command_and_the_signature_show_the_declared_options():
    offered = {name for name, each in DECLARED.items() if rule_of(each).help}
    assert {each.name for each in command.params} == offered | {"fasta", "folder"}
    parameters = inspect.signature(genecad.predict).parameters
    assert list(parameters) == ["fasta", "output", *DECLARED]
    defaults = [parameters[name].default for name in ("min_confidence", "sensitivity", "quiet")]
    assert defaults == [0.0, None, True]


@pytest.mark.parametrize("name", IN_THE_PIPELINE)
def test_the_schema_has_each_option_with_its_type_and_range(name):
    declared = DECLARED[name]
    rule = rule_of(declared)
    parameter = PARAMETERS[f"no_{name}" if declared.default is True else name]
    assert JSON_TYPES[type_of(declared)] in parameter["type"]
    assert parameter.get("enum", []) == list(rule.choices)
    bounds = {"minimum": rule.low, "exclusiveMinimum": rule.above, "maximum": rule.high}
    for key, bound in bounds.items():
        assert bound is None or parameter[key] == bound


@pytest.mark.parametrize(
    ("name", "value", "wanted"),
    [
        ("temperature", 0, "a finite number above 0"),
        ("refine", "no", "True or False"),
        ("shard_size", "lots", "1 or more"),
        ("threads", 1.5, "whole number"),
        ("threads", True, "whole number"),
        ("min_confidence", "0.5", "0 to 1"),
        ("min_confidence", float("nan"), "0 to 1"),
        ("sensitivity", float("inf"), "finite"),
        ("precision", "int4", "one of auto, float32"),
        ("model", ["a"], "text"),
    ],
)
def test_the_api_refuses_a_bad_value_before_any_work(tmp_path, name, value, wanted):
    with pytest.raises(genecad.GenecadError, match=f"--{name.replace('_', '-')} is .*{wanted}"):
        genecad.predict("absent.fa", tmp_path / "out", **{name: value})
    assert not (tmp_path / "out").exists()


def test_the_api_takes_the_spellings_of_the_command_line():
    given = {"shard_size": "100M", "top_n_contigs": "all", "model": Path("a/b"), "gpus": 1}
    options = build(PredictOptions, given)
    assert [getattr(options, name) for name in given] == [10**8, None, "a/b", "1"]


def test_the_api_leaves_the_allocator_and_the_collector_alone():
    script = """
import gc, genecad, genecad.memory
genecad.memory.ctypes = None
from genecad.cli.example import GENOME
before = gc.get_threshold()
assert list(genecad.predict(GENOME, threads=1)) and gc.get_threshold() == before
"""
    subprocess.run([sys.executable, "-c", script], check=True)
