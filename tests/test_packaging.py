"""The package works outside the checkout. Dependencies are this environment's, so nothing is downloaded."""

import os
import shutil
import site
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent

OFFLINE_DEMO = """
import socket, sys
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise SystemExit(f"the network was used: {arguments}")
sys.addaudithook(refuse)
import turnstate.cli
print(turnstate.__file__)
sys.argv = ["turnstate", "demo"]
turnstate.cli.main()
"""


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_tracks_in_an_empty_folder_with_no_network(tmp_path, source):
    if source == "git" and not (ROOT / ".git").exists():
        pytest.skip("not a git checkout")
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    target = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        left_out = shutil.ignore_patterns(".*", "build", "*.egg-info", "__pycache__", "results")
        run(*pip, "wheel", *offline, "-w", tmp_path, shutil.copytree(ROOT, tmp_path / "source", ignore=left_out))
        (target,) = tmp_path.glob("*.whl")
    run(*pip, "install", *offline, "--target", tmp_path / "installed", target)

    (tmp_path / "empty").mkdir()
    # -S leaves out the hook through which an editable install would find the checkout.
    search = os.pathsep.join([str(tmp_path / "installed"), *site.getsitepackages()])
    environment = {"PYTHONPATH": search, "HOME": str(tmp_path / "empty"), "COLUMNS": "160", "OMP_NUM_THREADS": "1"}
    printed = run(sys.executable, "-S", "-c", OFFLINE_DEMO, cwd=tmp_path / "empty", env=environment)
    assert printed.startswith(str(tmp_path / "installed"))
    assert "+ taxi-destination: casa lupita" in printed
