import os
import shlex
import subprocess
import sys
import venv
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

CLUSTER = Path(__file__).resolve().parents[2] / "cluster" / "hadoop" / "cluster.py"


@pytest.fixture(scope="session")
def hadoop(tmp_path_factory):
    """A running Hadoop. Gives the variables to add to the environment of whatever uses it."""
    home = tmp_path_factory.mktemp("hadoop")
    try:
        subprocess.run([sys.executable, CLUSTER, "start", "--home", home], check=True)
        yield {
            "HADOOP_HOME": str(home),
            "HADOOP_CONF_DIR": str(home / "etc" / "hadoop"),
            "PATH": f"{home / 'bin'}{os.pathsep}{os.environ['PATH']}",
        }
    finally:
        subprocess.run([sys.executable, CLUSTER, "stop", "--home", home], check=True)


@pytest.fixture(scope="module")
def on_hadoop(hadoop):
    """Puts the Hadoop in this process's environment, as a user's `export` lines would."""
    with pytest.MonkeyPatch.context() as patch:
        for name, value in hadoop.items():
            patch.setenv(name, value)
        # Spark's JVMs live for seconds here, too briefly to gain from the optimising compiler.
        patch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1")
        yield hadoop


def new_python(folder):
    venv.create(folder, symlinks=True)
    return folder / "bin" / "python"


@pytest.fixture(scope="session")
def bare_python(tmp_path_factory):
    """A Python with nothing installed."""
    return new_python(tmp_path_factory.mktemp("bare"))


@pytest.fixture(scope="session")
def node_python(tmp_path_factory):
    """A Python with the packages that docs/clusters.md has nodes install, and no others."""
    python = new_python(tmp_path_factory.mktemp("node"))
    site = next(python.parent.parent.glob("lib/*/site-packages"))
    page = (CLUSTER.parents[2] / "docs" / "clusters.md").read_text()
    listed = page.partition("bin/pip install ")[2].partition("```")[0].replace("\\\n", " ")
    wanted = [Requirement(text) for text in shlex.split(listed)]
    for requirement in wanted:
        if requirement.marker is None or requirement.marker.evaluate({"extra": ""}):
            package = metadata.distribution(requirement.name)
            assert requirement.specifier.contains(package.version, prereleases=True)
            wanted += map(Requirement, package.requires or ())
            for name in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
                if not (site / name).exists():
                    (site / name).symlink_to(package.locate_file(name))
    for name in ("mrjobs", "mrjob", "pyspark"):
        probe = subprocess.run([python, "-c", f"import {name}"], cwd=site, capture_output=True)
        assert b"ModuleNotFoundError" in probe.stderr
    return python
