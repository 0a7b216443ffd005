"""Runs the pipeline on a real Nextflow engine; .ci/install-nextflow installs the two used here."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path

PROJECT = Path(__file__).parents[1]
EXAMPLE = PROJECT / "python" / "genecad" / "data" / "example"
GENOME, REFERENCE = EXAMPLE / "arabidopsis.fa.gz", EXAMPLE / "arabidopsis.gff3.gz"


class Pipeline:
    """One launch folder. Programs in its `bin` come before all others."""

    def __init__(self, engine, folder):
        self.engine, self.folder = engine, folder
        self.results = folder / "results"
        (folder / "bin").mkdir()

    def add_program(self, name, script):
        path = self.folder / "bin" / name
        path.write_text(f"#!/usr/bin/env bash\n{script}\n")
        path.chmod(0o755)

    def start(self, *arguments, script=PROJECT):
        folders = [self.folder / "bin", Path(sys.executable).parent, os.environ["PATH"]]
        environment = {"PATH": os.pathsep.join(map(str, folders)), "NXF_ANSI_LOG": "false"}
        return subprocess.Popen(
            [self.engine, "run", script, *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def run(self, *arguments, succeeds=True, script=PROJECT):
        process = self.start(*arguments, script=script)
        output, _ = process.communicate()
        assert (process.returncode == 0) == succeeds, output
        return output

    def evaluate(self, module, function, code, cases, *arguments):
        """The value of Groovy `code`, or its error, for each case as `given`, in one start."""
        (self.folder / "cases.json").write_text(json.dumps(cases))
        (self.folder / "evaluate.nf").write_text(f"""
            include {{ {function} }} from './workflows/{module}'
            workflow {{
                def cases = new groovy.json.JsonSlurper().parse(file('cases.json'))
                def values = cases.collectEntries {{ name, given ->
                    try {{ [name, {{ -> {code} }}()] }}
                    catch (error) {{ [name, error.asString()] }}
                }}
                file('values.json').text = groovy.json.JsonOutput.toJson(values)
            }}
        """)
        for name in ("assets", "modules", "python", "workflows", "nextflow_schema.json"):
            (self.folder / name).symlink_to(PROJECT / name)
        self.run("-c", PROJECT / "nextflow.config", *arguments, script=self.folder / "evaluate.nf")
        return json.loads((self.folder / "values.json").read_text())

    def tasks(self, process=""):
        """The rows of the last run's trace whose process name holds `process`."""
        trace = self.results / "pipeline_info" / "trace.tsv"
        lines = trace.read_text().splitlines() if trace.exists() else []
        return [row for row in csv.DictReader(lines, delimiter="\t") if process in row["name"]]
