"""Finds Spark and the Java that it needs, and sets it up to run on this machine."""

import os
import shutil
from pathlib import Path
from types import ModuleType

from mrjobs.errors import UserError

NO_SPARK = 'Spark is not installed. Run pip install ".[spark]" in the mrjobs folder.'


def require_java() -> None:
    home = os.environ.get("JAVA_HOME")
    if not shutil.which(f"{home}/bin/java" if home else "java"):
        where = f"JAVA_HOME ({home})" if home else "PATH"
        raise UserError(f"Spark needs Java 17 or later, and {where} has none. Install a JDK.")


def import_pyspark() -> ModuleType:
    try:
        import pyspark
    except ImportError:
        raise UserError(NO_SPARK) from None
    require_java()
    return pyspark


def local_settings(scratch: Path) -> dict[str, str]:
    """For a Spark that lives on this machine alone, and so listens to no other."""
    return {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.local.dir": str(scratch),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
