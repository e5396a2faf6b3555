import os
import subprocess
import sys
from pathlib import Path

import pytest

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
