"""Captures that earlier releases wrote, from the folder `released` beside the corpus."""

import csv
import hashlib
import json

import pytest
from peers import CORPUS, run

RELEASED = CORPUS.parent / "released"


def listed():
    rows = []
    for version in sorted(RELEASED.glob("v*")):
        with open(version / "expected.tsv", newline="") as table:
            expected = list(csv.DictReader(table, delimiter="\t"))
        assert {row["file"] for row in expected} == {capture.name for capture in version.glob("*.reel")}
        rows += [pytest.param(version / row["file"], row, id=row["file"]) for row in expected]
    assert rows, f"no captures under {RELEASED}"
    return rows


@pytest.mark.parametrize(("capture", "expected"), listed())
def test_a_released_capture_opens_whole(capture, expected, tmp_path):
    run("recover", capture, "-o", tmp_path / "rewritten.reel")
    for path in (capture, tmp_path / "rewritten.reel"):
        (report,) = json.loads(run("verify", "--json", path).stdout)
        info = json.loads(run("info", "--json", path).stdout)
        assert report["events"] == info["events"] == int(expected["events"])
        assert info["has_original"] == bool(expected["original_sha256"])
        if info["has_original"]:
            assert (
                hashlib.sha256(run("unpack", path, "-o", "-").stdout).hexdigest()
                == expected["original_sha256"]
            )


def answers(path):
    info = json.loads(run("info", "--json", path).stdout)
    shown = {key: info[key] for key in ("events", "types", "span_ns", "ranks", "devices", "steps")}
    if not shown["events"]:
        return shown
    return shown, run("stats", "--json", path).stdout, run("convert", path, "-", "--to", "ndjson").stdout


@pytest.mark.parametrize(
    ("capture", "expected"), [row for row in listed() if row.values[1]["original_sha256"]]
)
def test_a_released_capture_gives_the_answers_of_its_original(capture, expected, tmp_path):
    run("unpack", capture, "-o", tmp_path / "original")
    assert answers(capture) == answers(tmp_path / "original")
