import zipfile
from importlib.util import MAGIC_NUMBER

import pytest

from mrjobs.runners.shipping import JobCode, write_code_archive
from mrjobs.wordcount import WordCount
from tests.support import command

JOB = """\
import sys

sys.path.insert(0, "code.zip")
import mrjobs.kit.job


class Broken(mrjobs.Job):
    def mapper(self, _, line):
        yield line, 1 / 0


print(mrjobs.kit.job.__file__, file=sys.stderr)
Broken.run()
"""


@pytest.mark.parametrize(
    ("magic", "loaded"), [(MAGIC_NUMBER, "job.pyc"), (b"\x01\x0d\r\n", "job.py")], ids=str
)
def test_a_task_takes_shipped_bytecode_only_from_its_own_version(tmp_path, magic, loaded):
    write_code_archive(WordCount, tmp_path / "shipped.zip")
    with (
        zipfile.ZipFile(tmp_path / "shipped.zip") as shipped,
        zipfile.ZipFile(tmp_path / "code.zip", "w") as copy,
    ):
        for name in shipped.namelist():
            data = shipped.read(name)
            copy.writestr(name, magic + data[4:] if name.endswith(".pyc") else data)
    (tmp_path / "broken.py").write_text(JOB)
    said = command("broken.py", "--mapper", stdin=b"a\n", cwd=tmp_path).stderr.splitlines()
    assert said[0].endswith(f"code.zip/mrjobs/kit/{loaded}")
    # The traceback has the job's own line, and none of the kit's.
    assert [line.split(", ")[1:] for line in said if "File " in line] == [["line 9", "in mapper"]]


def test_a_job_takes_along_the_modules_that_it_imports_from_its_own_folder(tmp_path):
    root = tmp_path / "site-packages"  # where only the job's own package is its own
    texts = {
        "shop/__init__.py": "from . import rates",
        "shop/rates.py": "def later(): from shop.tax import vat",
        "shop/tax.py": "import os, installed",
        "shop/job.py": "import shop.linked",
    }
    (root / "shop").mkdir(parents=True)
    for name, text in (texts | {"shop/unused.py": "", "installed.py": "", "../far.py": ""}).items():
        (root / name).write_text(text)
    (root / "shop/linked.py").symlink_to(tmp_path / "far.py")
    files = JobCode(root, root / "shop/job.py", "Job").files()
    assert files == {root / name for name in [*texts, "shop/linked.py"]}
