import gzip
import re
import shutil
import subprocess
import sys
from pathlib import Path
from textwrap import wrap

import pytest

import genecad
from decoding import structure
from genecad import progress
from genecad.io.store import SCORES, Store, Track
from genecad.models import folder
from genecad.stages import infer, plan
from genecad.tokens import encode, reverse_complement, to_letters
from staging import (
    Output,
    decode_and_merge,
    predict,
    random_genome,
    real_genome,
    refusal,
    run,
    write_fasta,
)

GENOME = real_genome((0, 300), (0, 70_000), (31_000, 34_000), (73_000, 76_000), (3000, 11_000))


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return predict(tmp_path_factory.mktemp("expected"), GENOME, "--gtf")


@pytest.fixture(scope="module")
def staged(expected, tmp_path_factory):
    """A folder in which the long sequence has been scored as seven shards."""
    work = tmp_path_factory.mktemp("staged")
    run("tokenize", "-i", expected.folder.parent / "genome.fa", "-o", work / "genome.zip")
    run("plan", work / "genome.zip", "-o", work / "shards", "--shard-size", "10k")
    (work / "genome.zip").unlink()
    run("infer", work / "shards", "-o", work / "scores")
    return work


def tokenized(folder, records, *options):
    run("tokenize", "-i", write_fasta(folder / "g.fa", records), "-o", folder / "g.zip", *options)
    genome = Store(folder / "g.zip", "genome")
    return genome.sequences().names, genome.header["genome"]


def by_sequence(output, names=GENOME):
    genes = {}
    for gene in output.genes:
        if gene.sequence in names:
            genes.setdefault(gene.sequence, []).append(structure(gene))
    return genes


def test_seven_shards_with_cuts_inside_genes_give_the_files_of_predict(expected, staged, tmp_path):
    assert len(list((staged / "scores").glob("group000002*"))) == 7
    genes = [gene for gene in expected.genes if gene.sequence == "c1"]
    assert any(gene.start // 10_000 < (gene.end - 1) // 10_000 for gene in genes)
    assert any(len(gene.transcripts[0].cds) > 1 for gene in genes)
    assert [gene.start for gene in genes] == sorted(gene.start for gene in genes)
    assert decode_and_merge(staged / "scores", tmp_path).files == expected.files


@pytest.mark.parametrize("options", [("-c", 1, "-b", 5), ("-c", 3, "--shard-size", 9000)])
def test_threads_batches_and_shards_change_nothing(expected, tmp_path, options):
    assert predict(tmp_path, GENOME, "--gtf", *options).files == expected.files


def test_a_contigs_genes_do_not_depend_on_the_other_contigs(expected, tmp_path):
    fewer = {name: GENOME[name] for name in ("c4", "c3", "c0")}
    found = by_sequence(predict(tmp_path, fewer))
    assert found and found == by_sequence(expected, fewer)


def test_an_untidy_file_in_a_read_only_folder_gives_the_same_files(expected, tmp_path):
    lines = (
        line
        for name, letters in GENOME.items()
        for line in (f">{name} about it", letters[:7], "", *wrap(letters[7:], 997))
    )
    data = "\r\n".join(lines).encode("utf-8-sig")
    (fasta := tmp_path / "in" / "genome.txt").parent.mkdir()
    fasta.write_bytes(gzip.compress(data[:5000]) + gzip.compress(data[5000:]))
    fasta.parent.chmod(0o555)
    run("predict", "-i", fasta, "-o", tmp_path / "out", "--gtf")
    assert Output(tmp_path / "out").files == expected.files
    assert list(fasta.parent.iterdir()) == [fasta]


def test_standard_input_is_read_and_a_cut_download_gets_no_traceback(tmp_path):
    def tokenize(data, name):
        command = [sys.executable, "-m", "genecad", "tokenize", "-i", "-", "-o", tmp_path / name]
        return subprocess.run(command, input=data, capture_output=True)

    data = gzip.compress(f">a\n{GENOME['c1']}".encode())
    assert b"70,000 bases in 1 sequences" in tokenize(data, "whole").stderr
    cut = tokenize(data[:-99], "cut")
    assert cut.returncode == 1 and b"Traceback" not in cut.stderr
    assert cut.stderr.endswith(b"the gzip data is truncated or damaged\n")
    assert [path.name for path in tmp_path.iterdir()] == ["whole"]


def test_a_reverse_complement_gives_mirrored_genes(expected, tmp_path):
    mirrored = {name: to_letters(reverse_complement(encode(GENOME[name]))) for name in GENOME}
    found = set()
    for gene in predict(tmp_path, mirrored).genes:
        length = len(GENOME[gene.sequence])
        cds = tuple((length - end, length - start) for start, end in gene.transcripts[0].cds[::-1])
        found.add((gene.sequence, gene.strand == "-", cds))
    assert found == {(g.sequence, g.strand == "+", g.transcripts[0].cds) for g in expected.genes}
    assert {plus for name, plus, _ in found if name == "c4"} == {True, False}


def test_case_changes_no_structure_and_the_masked_share_is_reported(expected, tmp_path):
    output = predict(tmp_path, {"c2": GENOME["c2"].lower(), "c3": GENOME["c3"]})
    assert by_sequence(output) == by_sequence(expected, ("c2", "c3")) != {}
    assert output.summary["genome"]["masked_share"] == 0.5


def test_edge_lengths_finish_and_skipped_records_are_counted(tmp_path):
    window = folder.load().network.windowing.window
    records = random_genome(0, 1, 2, 200, window - 1, window + 1) | {"gap": "N" * 500}
    summary = predict(tmp_path, records, "--min-contig-length", 1).summary
    assert [row["bases"] for row in summary["sequences"]] == [1, 2, 200, window - 1, window + 1]
    summary = predict(tmp_path, records | {"c4": "", "c5": "ACGT" * 99}, "-n", 1).summary
    assert summary["genome"]["skipped"] == {
        "excluded": 0,
        "organelle": 0,
        "empty": 2,
        "short": 2,
        "all_n": 1,
        "not_among_longest": 1,
    }
    assert [row["name"] for row in summary["sequences"]] == ["c5"]
    assert "1 all N" in summary["warnings"][-1]


@pytest.mark.parametrize(
    ("header", "is_organelle"),
    [
        ("c9 [topology=circular] [location=chloroplast]", True),
        ("c9 [Location = mitochondrion]", True),
        ('c9 [organelle="plastid:chloroplast"]', True),
        ("NC_000932.1 Arabidopsis thaliana chloroplast, complete genome", True),
        ("NC_011033.1 Oryza sativa Japonica Group mitochondrion, complete genome", True),
        ("ChrC", True),
        ("Mt dna:chromosome", True),
        ("c9 [location=chromosome]", False),
        ("c9 region with a chloroplast insertion", False),
        ("C", False),
        ("Mt1", False),
    ],
)
def test_organelles_are_left_out_unless_wanted(tmp_path, header, is_organelle):
    records = {"first": "ACGT" * 50, header: "ACGT" * 60}
    name = header.split()[0]
    names, genome = tokenized(tmp_path, records)
    assert (name not in names) == genome["skipped"]["organelle"] == is_organelle
    assert tokenized(tmp_path, records, "--keep-organelles")[0] == ["first", name]


def test_sequences_are_excluded_by_name_list_or_wildcard(tmp_path):
    records = dict.fromkeys(("a", "a,b", "b", "un1", "un2", "x[1]", "x1", "x[1]y"), "ACGT" * 50)
    exclude = ("--exclude", "a,b", "--exclude", "un*, x[1]?,none*", "--exclude", "b")
    names, genome = tokenized(tmp_path, records, *exclude)
    assert names == ["a", "x[1]", "x1"] and genome["skipped"]["excluded"] == 5
    assert tokenized(tmp_path, records, "--exclude", "a", "-n", 1)[0] == ["a,b"]
    message = refusal("predict", "-i", tmp_path / "g.fa", "-o", tmp_path, "--exclude", "a,Un1")
    assert "no sequence 'Un1'" in message


def test_a_genome_of_only_n_gives_no_genes_and_a_warning(tmp_path):
    output = predict(tmp_path, {"gap": "N" * 5000}, "--gtf")
    assert output.genes == []
    assert "No genes were found." in output.summary["warnings"]


def test_many_short_contigs_share_one_model_and_few_batches(tiny_model, tmp_path, monkeypatch):
    calls = []
    for owner, name in ((infer.Runner, "__init__"), (infer.Runner, "run")):
        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, f=original, n=name: calls.append(n) or f(*a))
    summary = predict(tmp_path, random_genome(*[300, 50] * 1000), "--model", tiny_model).summary
    assert calls.count("__init__") == 1 and calls.count("run") < 10
    assert summary["genome"]["sequences"] == summary["genome"]["skipped"]["short"] == 1000


def test_duplicate_names_are_refused_before_the_model_loads(tmp_path):
    (tmp_path / "g.fa").write_text(">a x\nACGT\n>a y\nACGT\n")
    message = refusal(
        "predict", "-i", tmp_path / "g.fa", "-o", tmp_path / "out", "--model", "absent"
    )
    assert "duplicate sequence name 'a'" in message
    assert not list((tmp_path / "out").iterdir())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--min-confidence", "nan"), "give 0 to 1"),
        (("-c", 0), "1 or more"),
        (("-n", "some"), "give all"),
        (("-s", "../up"), "without '/'"),
        (("--id-style", "locus"), "needs --id-prefix"),
        (("--id-prefix", "a b"), "letters, digits"),
        (("--shard-size", "big"), "number of bases"),
        (("--min-intron-length", 1), "give 4 to 500"),
    ],
)
def test_bad_options_are_refused_before_the_genome_is_read(tmp_path, options, message):
    assert message in refusal("predict", "-i", tmp_path / "absent", "-o", tmp_path, *options)


def test_a_matrix_that_the_graph_would_ignore_is_refused(staged, tmp_path):
    message = refusal("decode", staged / "scores", "-o", tmp_path, "--transitions", "animal")
    assert "needs --graph five-state" in message


def test_missing_doubled_and_foreign_shards_are_refused(staged, tiny_model, tmp_path):
    shards = sorted((staged / "scores").glob("group000002*"))
    assert "shard 1 of group 2 is missing" in refusal("decode", *shards[1:], "-o", tmp_path)
    twin = shutil.copy(shards[2], tmp_path / "twin")
    assert "shard 3 of group 2 is doubled" in refusal("decode", *shards, twin, "-o", tmp_path)
    tokens = sorted((staged / "shards").glob("group000002*"))[0]
    run("infer", tokens, "-o", tmp_path / "other", "--model", tiny_model)
    assert "foreign" in refusal("decode", tmp_path / "other", *shards[1:], "-o", tmp_path)
    assert "genecad-tokens" in refusal("decode", tokens, "-o", tmp_path)
    assert not list(tmp_path.glob("*.zip"))


def test_headers_record_the_arithmetic_that_ran_and_the_version(expected, staged):
    precision = expected.summary["model"]["precision"]
    assert precision in ("int8", "bfloat16", "float32")
    assert f" precision={precision} " in expected.text()
    for path in (staged / "scores").iterdir():
        header = Store(path, "scores").header
        assert (header["genecad"], header["model"]["precision"]) == (genecad.__version__, precision)


def test_scores_of_two_versions_are_never_mixed(staged, tmp_path, monkeypatch):
    monkeypatch.setattr(plan, "__version__", "99")
    shards = sorted((staged / "scores").glob("group000002*"))
    first_group, tokens = sorted((staged / "shards").iterdir())[:2]
    run("infer", tokens, "-o", tmp_path / "shard")
    assert "against 99" in refusal("decode", tmp_path / "shard", *shards[1:], "-o", tmp_path)
    run("infer", first_group, "-o", tmp_path / "group")
    for scores in (staged / "scores", tmp_path / "group"):
        run("decode", scores, "-o", tmp_path / "genes")
    assert "against 99" in refusal("merge", tmp_path / "genes", "-o", tmp_path / "out")


def test_missing_doubled_and_foreign_groups_are_refused(staged, tmp_path):
    run("decode", staged / "scores", "-o", tmp_path / "genes")
    first, *others = sorted((tmp_path / "genes").iterdir())
    out = ("-o", tmp_path / "out")
    assert "group 1 is missing" in refusal("merge", *others, *out)
    assert "group 1 is doubled" in refusal("merge", first, first, *others, *out)
    run("decode", *(staged / "scores").glob("group000001*"), "-o", first.parent, "-l", 9)
    assert "foreign file: its options" in refusal("merge", first.parent, *out)
    assert not (tmp_path / "out").exists()


def test_copied_scores_decode_without_the_model_or_torch(expected, tmp_path):
    model = shutil.copytree(folder.SHIPPED / "compact", tmp_path / "compact")
    kept = (
        predict(tmp_path, GENOME, "--model", model, "--keep-scores")
        .path("scores")
        .rename(tmp_path / "moved")
    )
    shutil.rmtree(model)
    script = "import sys; sys.modules['torch'] = None; from genecad.cli import main; main()"
    subprocess.run(
        [sys.executable, "-c", script, "decode", kept, "-o", tmp_path / "genes"], check=True
    )
    run("merge", tmp_path / "genes", "-o", tmp_path / "again", "--gtf")
    assert Output(tmp_path / "again").files == expected.files


def test_the_docs_example_reads_the_scores_with_zarr(staged, monkeypatch):
    page = (Path(__file__).parents[1] / "docs" / "stages.md").read_text()
    (example,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    monkeypatch.chdir(staged)
    exec(example.replace("group000001", "group000003"), names := {})
    (store,) = (Store(path, "scores") for path in staged.glob("scores/group000003*"))
    rows = Track([store], SCORES["+"]).read(store.origin, store.header["shard"]["end"])
    assert rows[:, names["channel"]].any()
    assert (names["intron"] == rows[:, names["channel"]] * names["scheme"]["content_step"]).all()


def test_a_log_gets_an_early_estimate_of_the_time_left(tmp_path, monkeypatch):
    monkeypatch.setattr(progress, "FIRST_LINE_SECONDS", 0)
    fasta = write_fasta(tmp_path / "g.fa", random_genome(2000, 3000))
    output = run("predict", "-i", fasta, "-o", tmp_path, "--device", "cpu")
    assert "on cpu" in output and "% done, about 0:00:" in output


def test_the_python_api_yields_the_genes_of_the_command(expected, tmp_path):
    fasta = expected.folder.parent / "genome.fa"
    assert list(genecad.predict(fasta, threads=1)) == expected.genes
    with pytest.raises(TypeError, match="colour"):
        genecad.predict(fasta, colour=1)
    with pytest.raises(genecad.GenecadError, match="absent"):
        genecad.predict(tmp_path / "absent")


def test_the_example_finds_most_of_its_reference_genes_and_has_compact_scores(tmp_path):
    assert (
        float(re.search(r"F1 ([.\d]+)", run("example", "-o", tmp_path, "--keep-scores"))[1]) > 0.75
    )
    output = Output(tmp_path, "arabidopsis")
    assert len(output.files) == 9
    stored = sum(path.stat().st_size for path in output.path("scores").iterdir())
    assert stored <= 6 * output.summary["genome"]["bases"]


def test_help_loads_no_heavy_library():
    blocked = dict.fromkeys(("torch", "numba", "zarr", "pysam", "numpy"))
    script = f"import sys; sys.modules.update({blocked}); from genecad.cli import main; main()"
    subprocess.run([sys.executable, "-c", script, "--help"], check=True)
