"""Builds the programs and tools that the checks run. `.ci/runtimes` installs what this needs."""

import json
import os
import subprocess
from pathlib import Path

import pytest

SOURCES = Path(__file__).parent


class Bench:
    """A folder to run things in."""

    def __init__(self, folder):
        self.folder = folder

    def run(self, *command, **variables):
        environment = os.environ | {name: str(value) for name, value in variables.items()}
        done = subprocess.run(
            command, cwd=self.folder, env=environment, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stderr
        return done

    def tracereel(self, *arguments, **variables):
        return self.run(Path(os.environ["TRACEREEL"]).resolve(), *arguments, **variables)

    def record(self, *program, **variables):
        return self.tracereel("record", "-o", "run.reel", "--", *program, **variables)

    def trace(self):
        return json.loads(self.tracereel("convert", "run.reel", "-", "--to", "json").stdout)

    def events(self, category):
        return [event for event in self.trace()["traceEvents"] if event.get("cat") == category]

    def lines(self, name):
        return (self.folder / name).read_text().splitlines()


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    def compile_source(compiler, source, *flags):
        folder = tmp_path_factory.mktemp("build")
        Bench(folder).run(compiler, SOURCES / source, "-o", Path(source).stem, *flags)
        return folder / Path(source).stem

    return compile_source
