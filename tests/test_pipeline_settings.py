"""The pipeline's parameters and profiles. No real task runs here."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from genecad.cli.predict import command as predict
from genecad.options import ID_PREFIX
from genecad.version import __version__
from pipeline_runs import GENOME, PROJECT, REFERENCE, Pipeline

SCHEMA = json.loads((PROJECT / "nextflow_schema.json").read_text())
RULES = {
    name: rule for group in SCHEMA["$defs"].values() for name, rule in group["properties"].items()
}
SIF = f"'{PROJECT}/containers/genecad-%s.sif'"
IMAGES = {"docker": "'localhost/genecad:%s'", "podman": "'localhost/genecad:%s'"}
IMAGES |= {"singularity": SIF, "apptainer": SIF}
PROFILES = {
    "test": {"params.shard_size": "'200k'"},
    "gpu": {"params.device": "'cuda'", "singularity.envWhitelist": "'CUDA_VISIBLE_DEVICES'"},
    "slurm": {"process.executor": "'slurm'"},
    "awsbatch": {"process.executor": "'awsbatch'"},
    "googlebatch": {"process.executor": "'google-batch'", "google.location": "'us-central1'"},
} | {
    engine: {
        f"{engine}.enabled": "true",
        "params.container": image % "cpu",
        "params.gpu_container": image % "cuda",
    }
    for engine, image in IMAGES.items()
}
COMBINED = ("docker,awsbatch", "podman,googlebatch", "gpu,singularity,slurm", "test,apptainer")


@pytest.fixture
def pipeline(tool, tmp_path):
    return Pipeline(tool("nextflow"), tmp_path)


def resolved(pipeline, profile):
    command = [pipeline.engine, "config", PROJECT, "-flat", "-profile", profile]
    output = subprocess.check_output(command, cwd=pipeline.folder, text=True)
    return dict(re.findall(r"^(\S+) = (.*)$", output, re.MULTILINE))


@pytest.mark.parametrize("profiles", COMBINED)
def test_every_profile_resolves(pipeline, profiles):
    config = resolved(pipeline, profiles)
    for profile in profiles.split(","):
        assert PROFILES[profile].items() <= config.items()


def test_no_profile_is_untested():
    defined = re.findall(r"^    (\w+) \{$", (PROJECT / "nextflow.config").read_text(), re.MULTILINE)
    assert set(defined) == set(",".join(COMBINED).split(","))


def test_the_schemas_have_only_what_genecad_predict_takes():
    flags = {flag for option in predict.params for flag in option.opts + option.secondary_opts}
    names = SCHEMA["$defs"]["model"]["properties"] | SCHEMA["$defs"]["genes"]["properties"]
    assert {f"--{name.replace('_', '-')}" for name in names} <= flags
    columns = json.loads((PROJECT / "assets/schema_input.json").read_text())["items"]["properties"]
    assert columns.keys() <= RULES.keys()
    assert columns["id_prefix"]["pattern"] == RULES["id_prefix"]["pattern"] == f"^{ID_PREFIX}$"


def test_schema_config_and_help_agree(pipeline):
    config = resolved(pipeline, "standard")
    defaults = {key[7:]: value for key, value in config.items() if key.startswith("params.")}
    unset = {"boolean": "false"}
    assert defaults == {
        name: repr(rule["default"]) if "default" in rule else unset.get(str(rule["type"]), "null")
        for name, rule in RULES.items()
    }
    assert config["manifest.version"] == repr(__version__)
    assert re.findall(r"^  --(\w+)", pipeline.run("--help"), re.MULTILINE) == list(RULES)


def test_gpu_settings_suit_each_executor_and_engine(pipeline):
    """Calls the profile's closures as each executor would, without starting that executor."""
    script = pipeline.folder / "settings.nf"
    script.write_text("""
        def directives = workflow.session.config.process['withLabel:process_gpu']
        def limits = directives.resourceLimits.rehydrate(this, this, this).call()
        def settings = ['google limits': limits.toString()]
        for (executor in ['local', 'slurm', 'awsbatch', 'google-batch']) {
            for (engine in ['docker', 'podman', 'singularity', 'apptainer']) {
                def context = [task: [executor: executor], workflow: [containerEngine: engine], params: params]
                def closures = directives.findAll { it.key !in ['cpus', 'container', 'ext', 'resourceLimits'] }
                settings["$executor $engine"] = closures.collectEntries { name, closure ->
                    [name, closure.rehydrate(context, context, context).call()]
                }.findAll { it.value }
            }
        }
        file('settings.json').text = groovy.json.JsonOutput.toJson(settings)
        workflow {}
    """)  # noqa: E501
    pipeline.run("-c", PROJECT / "nextflow.config", "-profile", "gpu,googlebatch", script=script)
    settings = json.loads((pipeline.folder / "settings.json").read_text())
    assert settings.pop("google limits") == "[memory:24 GB]"  # A g2-standard-8 has 32.
    flags = {
        "docker": "--gpus all",
        "podman": "--device nvidia.com/gpu=all --security-opt=label=disable",
        "singularity": "--nv",
        "apptainer": "--nv",
    }
    for engine, flag in flags.items():
        local = {"containerOptions": flag}
        assert settings[f"local {engine}"] == local
        assert settings[f"slurm {engine}"] == local | {"clusterOptions": "--gres=gpu:1"}
        assert settings[f"awsbatch {engine}"] == {"accelerator": {"request": 1}}
        assert settings[f"google-batch {engine}"] == {
            "accelerator": {"request": 1, "type": "nvidia-l4"},
            "machineType": "g2-standard-8",
        }


@pytest.mark.parametrize("engine", ["nextflow", "nextflow-strict"])
def test_only_inference_is_sent_to_gpu_nodes(tool, tmp_path, engine):
    """Every process runs its stub, through stand-ins for Slurm and Singularity."""
    pipeline = Pipeline(tool(engine), tmp_path)
    pipeline.add_program("sbatch", 'bash "$1" > /dev/null; echo "Submitted batch job $$"')
    pipeline.add_program("squeue", "")
    pipeline.add_program("singularity", 'while [[ $1 != /bin/bash ]]; do shift; done; exec "$@"')
    for image in ("cpu.sif", "cuda.sif", "tool.sif"):
        (tmp_path / image).touch()
    (tmp_path / "nextflow.config").write_text(f"""
        includeConfig '{PROJECT}/nextflow.config'  // 25.04 sees only the last file's profiles.
        executor.pollInterval = '100ms'
        process {{ withName: 'BUSCO_.*|GFFCOMPARE|M.*' {{ container = '{tmp_path}/tool.sif' }} }}
    """)
    pipeline.run(
        *("-stub", "-profile", "gpu,singularity,slurm", "--fasta", GENOME, "--reference", GENOME),
        *("--container", "cpu.sif", "--gpu_container", "cuda.sif", "--model", "someone/model"),
        *("--queue", "short", "--gpu_queue", "cards", "--gpu_type", "h100"),
        *("--cluster_options=--account=plants", "--busco_lineage", "embryophyta_odb12.2"),
        *("--homologs", f"{GENOME},{REFERENCE}", "--miniprot"),
    )
    assert len(pipeline.tasks("GENECAD_DOWNLOAD")) == 1
    assert len(pipeline.tasks("ADAPT")) == 1
    shards = pipeline.tasks("INFER")
    assert [Path(task["workdir"], "adaptation").is_dir() for task in shards] == [True, True]
    (evidence,) = (Path(task["workdir"]) for task in pipeline.tasks("GENECAD_EVIDENCE"))
    aligned = {path.name for path in evidence.glob("homologs*/*")}
    assert aligned == {REFERENCE.name, "arabidopsis.1.miniprot.gff.gz"}
    for task in pipeline.tasks():
        job = Path(task["workdir"], ".command.run").read_text()
        on_gpu = "INFER" in task["name"]
        for setting in ("#SBATCH --gres=gpu:h100:1", "#SBATCH -p cards", " --nv ", "/cuda.sif"):
            assert (setting in job) == on_gpu, (task["name"], setting)
        assert ("--account=plants" in job) == ("DOWNLOAD" not in task["name"])
        assert ("#SBATCH -c 4" in job) == bool(re.search("INFER|ADAPT|BUSCO_PROT", task["name"]))
    assert (pipeline.results / "gffcompare" / "arabidopsis.gffcompare.stats").exists()


def test_each_local_gpu_takes_a_task_of_its_own(pipeline, monkeypatch):
    """Two stubs wait for each other, so they must run at once."""
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setenv("NXF_OPTS", "-XX:ActiveProcessorCount=8")
    pipeline.add_program("nvidia-smi", "echo GPU-a; echo GPU-b")
    pipeline.add_program(
        "touch",
        f"""
        if [[ $1 == *.scores.* ]]; then
            mkdir "{pipeline.folder}/$CUDA_VISIBLE_DEVICES" || exit
            timeout 60 sh -c 'until ls -d ../../../GPU-a ../../../GPU-b; do sleep 0.1; done' || exit
        fi
        exec {shutil.which("touch")} "$@"
        """,
    )
    (pipeline.folder / "nextflow.config").write_text("process.resourceLimits = [memory: 100.MB]")
    pipeline.run("-stub", "-profile", "gpu", "--fasta", GENOME, "--skip_multiqc")
    assert {path.name for path in pipeline.folder.glob("GPU-*")} == {"GPU-a", "GPU-b"}


def test_a_stray_word_fails_before_any_task_and_help_false_is_false(tool, tmp_path):
    pipeline = Pipeline(tool("nextflow-strict"), tmp_path)
    output = pipeline.run("--help", "false", "--fasta", GENOME, "other.fa", succeeds=False)
    assert "'other.fa' belongs to no parameter" in output
    assert not pipeline.tasks()


REFUSALS = {
    "": "Give one of --fasta, --input and --scores",
    "fasta=absent.fa": "absent.fa does not exist",
    "fasta=$HOME.fa": "cannot stage a path that holds $",
    "fasta=g.fa refrence=g.fa": "The closest is --reference",
    "fasta=g.fa exclude=a exclude=b": "--exclude is given twice",
    "fasta=g.fa executor=awsbatch container=ours:cpu": "AWS Batch needs --aws_cli",
    "fasta=true": "--fasta needs a value",
    "fasta=g.fa shard_size=lots": "--shard_size is 'lots'",
    "fasta=g.fa min_confidence=2": "a number from 0 to 1",
    "fasta=g.fa gtf=maybe": "--gtf takes true, false or no value",
    "fasta=g.fa name=../up": "the name is '../up'",
    "fasta=g.fa container=no.sif": "containers/build cpu",
    "fasta=g.fa device=cuda gpu_container=no.sif": "containers/build cuda",
    "fasta=g.fa model=./absent": "absent does not exist",
    "fasta=g.fa model=compact mode=plant": "--mode does not go with --model",
    "fasta=g.fa transitions=fungus": "fungus does not exist",
    "fasta=g.fa min_protein_score=0.5": "needs --protein_screen",
    "fasta=g.fa busco_lineage=assets": "not an unpacked BUSCO lineage",
    "fasta=g.fa train_steps=5": "add --workflow train",
    "scores=assets": "holds no group*.scores.zarr.zip",
    "scores=assets adapt=true": "--adapt does not go with --scores",
    "input=twice.csv": "two genomes are named 'G'",
    "input=one.csv id_prefix=Zj": "the sample sheet has a column for it",
    "input=one.csv id_style=locus": "needs an id_prefix, and g has none",
    "input=prefixes.csv": "line 3: two genomes have the id_prefix 'Zj'",
    "fasta=g.fa id_prefix=a;b": "--id_prefix is 'a;b'",
    "input=one.csv rna=g.fa": "--rna does not go with --input",
    "fasta=g.fa rna=g.fa,absent.bam": "absent.bam does not exist",
    "fasta=g.fa rna=*.bam": "no file matches",
    "fasta=g.fa miniprot=true": "--miniprot needs homologs in FASTA",
    "input=misnamed.csv": "line 1: the header has fasta, bam",
    "input=gap.csv": "gap.csv, line 3: the cell under fasta is empty",
    "input=one.csv workflow=train": "needs a file under annotation",
}


@pytest.fixture(scope="module")
def refusals(tool, tmp_path_factory):
    """The message for each case of REFUSALS, from one start of the engine."""
    pipeline = Pipeline(tool("nextflow"), tmp_path_factory.mktemp("refusals"))
    cases = {case: [pair.split("=") for pair in case.split()] for case in REFUSALS}
    files = dict.fromkeys(("g.fa", "$HOME.fa", "cpu.sif"), "") | {
        "one.csv": "fasta\ng.fa\n",
        "twice.csv": "name,fasta\n,g.fa\nG,g.fa\n",
        "prefixes.csv": "name,fasta,ID prefix,Notes\na,g.fa,Zj,new\nb,g.fa,Zj\n",
        "misnamed.csv": "fasta,bam\ng.fa,g.fa\n",
        "gap.csv": "name,fasta\na,g.fa\nb,\n",
    }
    for name, text in files.items():
        (pipeline.folder / name).write_text(text)
    call = """
        workflow.commandLine = given.collect { " --${it[0]} ${it[1]}" }.join()
        def settings = given.collectEntries()
        workflow.session.config.process.executor = settings.remove('executor')
        readRequest([*:params, *:settings], [])
        'accepted'
    """
    return pipeline.evaluate(
        "request", "readRequest", call, cases, "-profile", "apptainer", "--container", "cpu.sif"
    )


@pytest.mark.parametrize("case", REFUSALS)
def test_bad_parameters_are_refused_with_the_cause(refusals, case):
    assert REFUSALS[case] in refusals[case]
