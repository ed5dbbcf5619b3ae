"""`python -m fastsplit`."""

import io
import json
import subprocess
import sys
from functools import partial

import pytest
from processes import without

from fastsplit import __main__ as cli
from fastsplit._study import timing_report
from fastsplit._study.sample_data import make_sample


@pytest.fixture(autouse=True)
def small_work(monkeypatch):
    for module in (cli, timing_report):
        monkeypatch.setattr(module, "make_sample", lambda _, **options: make_sample(200, **options))
    monkeypatch.setattr(cli, "time_criteria", partial(cli.time_criteria, rounds=6))


def test_the_default_is_the_demo(capsys):
    cli.main([])
    assert "entropy gain" in capsys.readouterr().out


@pytest.mark.parametrize(("command", "key"), [("timing", "sweeps"), ("compare", "agreement")])
def test_json_and_picture(command, key, tmp_path, capsys):
    cli.main([command, "--json", "--plot", str(tmp_path / "a.png")])
    out, err = capsys.readouterr()
    assert {key, "machine", "conclusion"} <= set(json.loads(out))
    assert "%|" not in err
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_tables_and_progress_on_a_terminal(monkeypatch, capsys):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    cli.main(["compare"])
    assert "%|" in terminal.getvalue()
    assert "held-out accuracy" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "message"),
    [("a.txt", "must end in"), ("absent/a.png", "no folder")],
)
def test_a_picture_that_cannot_be_made_is_refused_first(name, message, tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        cli.main(["timing", "--plot", str(tmp_path / name)])
    out, err = capsys.readouterr()
    assert message in err
    assert not out


def test_help_needs_no_optional_package():
    command = [sys.executable, "-X", "importtime", "-m", "fastsplit", "timing", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--plot FILE" in done.stdout
    imported = {line.split()[-1] for line in done.stderr.splitlines()}
    assert "numpy" in imported
    assert imported.isdisjoint({"matplotlib", "tqdm", "sklearn"})


def test_a_picture_without_matplotlib_is_refused_first():
    code = "from fastsplit.__main__ import main; main(['timing', '--plot', 'a.png'])"
    done = without("matplotlib", code)
    assert (done.returncode, done.stdout) == (2, "")
    assert "pip install" in done.stderr
