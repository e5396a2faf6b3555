"""Each kind of write is cut short at each of its steps. The next run must see all of it or none."""

import errno
import itertools
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from mrjobs.errors import UserError
from mrjobs.sql.engine import open_engine
from mrjobs.sql.script import statements
from mrjobs.sql.session import open_session
from mrjobs.storage.aws import client
from mrjobs.storage.s3 import S3Store

TABLES = """
    create {external} table t (n int) {t}; create {external} table u (n int) {u};
    create {external} table p (n int) partitioned by (k int) {p};"""
ROWS = """
    insert into t values (1); insert into t values (2); insert into u values (3);
    insert into p partition (k) values (4, 1), (5, 2);"""
BEFORE = {"t": [1, 2], "u": [3], "p": [4, 5], "src": [10, 20]}
# Each statement, and how the tables differ after it. None is a table that is gone.
ON_ANY_TABLE = {
    "insert into t values (7)": {"t": [1, 2, 7]},
    "insert overwrite table t select n * 2 from t": {"t": [2, 4]},
    "insert into p partition (k) values (6, 2), (7, 3)": {"p": [4, 5, 6, 7]},
    "insert overwrite table p partition (k) values (6, 2), (7, 3)": {"p": [4, 6, 7]},
    "from t insert into u select n insert overwrite table t select 0": {
        "t": [0, 0],
        "u": [1, 2, 3],
    },
    "insert overwrite directory '{root}/src' select n from u": {"src": [3]},
    "load data local inpath '{root}/src' into table t": {"t": [1, 2, 10, 20]},
    "load data inpath '{root}/src' overwrite into table t": {"t": [10, 20], "src": []},
}
IN_A_WAREHOUSE = {
    "create table v as select n from t": {"v": [1, 2]},
    "alter table t rename to v": {"t": None, "v": [1, 2]},
    "alter table p rename to d.v": {"p": None, "d.v": [4, 5]},
    "alter table p drop partition (k = 1), partition (k = 2)": {"p": []},
    "truncate table p": {"p": []},
    "drop table p": {"p": None},
    "drop database d cascade": {"d.w": None},
}


class Killed(BaseException):
    pass


class Fault:
    """Strikes at the step with a given number. Each change to a file or an object is a step."""

    def __init__(self):
        self.kind, self.countdown, self.has_struck = "", 0, False
        self._lock = threading.Lock()

    def arm(self, kind, step):
        self.kind, self.countdown, self.has_struck = kind, step, False

    def step(self, takes_space):
        with self._lock:
            self.countdown -= 1
            if not self.kind or self.countdown >= 0:
                return
            is_first, self.has_struck = not self.has_struck, True
        if self.kind == "kill":  # nothing more happens, not even clearing up
            raise Killed
        if self.kind == "full disk" and takes_space:
            raise OSError(errno.ENOSPC, "No space left on device")
        if self.kind == "ctrl-c" and is_first:
            os.kill(os.getpid(), signal.SIGINT)

    def watch(self, monkeypatch, owner, name, root, takes_space):
        original = getattr(owner, name)

        def watched(*arguments, **options):
            if root in str(arguments) or options.get("dir_fd") and root in _path_of(options):
                self.step(takes_space)
            return original(*arguments, **options)

        monkeypatch.setattr(owner, name, watched)


def _path_of(options):
    return os.path.realpath(f"/proc/self/fd/{options['dir_fd']}")


class Place:
    """Tables to write to: managed ones in a warehouse, or external ones on a disk or on S3."""

    def __init__(self, kind, folder, engine, capfd):
        self.folder, self._engine, self._capfd = folder / "live", engine, capfd
        self.root = "s3://data/live" if kind == "s3" else str(self.folder)
        self._warehouse = f"{self.root}/w" if kind == "warehouse" else None
        self._start = "set hive.exec.dynamic.partition.mode=nonstrict;"
        self._start += f"create temporary external table src (n int) location '{self.root}/src';"
        self.before, rows = dict(BEFORE), ROWS
        if self._warehouse:
            rows = TABLES.format(external="", t="", u="", p="") + rows
            rows += "create database d; create table d.w as select 8 n;"
            self.before["d.w"] = [8]
        else:
            places = {name: f"location '{self.root}/{name}'" for name in "tup"}
            self._start += TABLES.format(external="external", **places)
        self.run(rows + f"insert overwrite directory '{self.root}/src' select 10;")
        self.run("insert into src values (20)")
        self._saved = self._objects() if kind == "s3" else folder / "saved"
        if kind != "s3":
            shutil.copytree(self.folder, self._saved)

    def _objects(self):
        return {file: b"".join(file.chunks()) for file in S3Store().list(self.root)}

    def reset(self):
        if isinstance(self._saved, Path):
            shutil.rmtree(self.folder)
            shutil.copytree(self._saved, self.folder)
            return
        now = set(S3Store().list(self.root))  # each with its ETag, which follows from its content
        S3Store().delete([file.location for file in now - self._saved.keys()])
        for file in self._saved.keys() - now:
            S3Store().put(file.location, [self._saved[file]])

    @contextmanager
    def opened(self):
        """A new run. It gives a function that runs a script, and gives its lines."""

        def run(script):
            self._capfd.readouterr()
            session.run(statements(script))
            return self._capfd.readouterr().out.splitlines()

        with open_session(self._engine, self._warehouse) as session:
            run(self._start)
            yield run

    def run(self, script):
        with self.opened() as run:
            return run(script)

    def seen(self, run, turn):
        """Every table's rows. `turn` chooses which is read first, and so finishes the write."""
        names = [*self.before]
        if self._warehouse:
            names = run("show tables")
            with suppress(UserError):
                names += [f"d.{name}" for name in run("show tables in d")]
        names = names[turn % len(names) :] + names[: turn % len(names)]
        repair = "" if self._warehouse else "msck repair table p;"
        tables = {name: [] for name in names}
        if names[0] != "p":
            first = names.pop(0)
            tables[first] = sorted(map(int, run(f"select n from {first}")))
        query = " union all ".join(f"select '{name}' t, n from {name}" for name in names)
        for name, n in map(str.split, run(f"{repair} select * from ({query}) q order by n")):
            tables[name].append(int(n))
        return tables


@pytest.fixture(scope="module")
def engine():
    with open_engine() as opened:
        # A thread passes each signal on to DuckDB. Faults strike between queries, so on a busy
        # machine that could only stop a later one, which looks at the outcome.
        signal.set_wakeup_fd(-1)
        yield opened


def cases():
    """Every write is killed. Those that differ in how they clear up also meet the other faults."""
    places = {"warehouse": ON_ANY_TABLE | IN_A_WAREHOUSE, "disk": ON_ANY_TABLE, "s3": ON_ANY_TABLE}
    for kind, writes in places.items():
        for statement, changes in writes.items():
            is_typical = statement.startswith(
                ("insert into", "load data inpath", "alter table p r")
            )
            for fault in ["kill", "ctrl-c", "full disk"] if is_typical else ["kill"]:
                if kind != "disk" or (is_typical and fault == "kill"):
                    marks = [] if "rename to v" in statement else [pytest.mark.slow]
                    name = f"{kind}-{fault}-{statement[:40]}"
                    yield pytest.param(kind, fault, statement, changes, marks=marks, id=name)


@pytest.mark.parametrize(("kind", "how", "statement", "changes"), list(cases()))
def test_a_write_happens_whole_or_not_at_all(
    kind, how, statement, changes, engine, tmp_path, capfd, monkeypatch, request
):
    if kind == "s3":
        request.getfixturevalue("aws")
        client("s3").create_bucket(Bucket="data")
    place, fault = Place(kind, tmp_path, engine, capfd), Fault()
    for name in ("mkdir", "link", "replace", "remove", "unlink", "rmdir"):
        fault.watch(monkeypatch, os, name, str(place.folder), name in ("mkdir", "link", "replace"))
    for name in ("put", "copy", "delete_objects"):
        fault.watch(monkeypatch, S3Store, name, "data", takes_space=name != "delete_objects")
    after = {name: rows for name, rows in (place.before | changes).items() if rows is not None}
    statement = ("" if kind == "warehouse" else "msck repair table p;") + statement
    outcomes = []
    for step in itertools.count():
        fault.arm(how, step)
        try:
            place.run(statement.format(root=place.root))
            allowed = [after]
        except (Killed, KeyboardInterrupt):
            allowed = [place.before, after]
        except (UserError, OSError) as error:  # which must not invite a repeat of a saved write
            allowed = [after if "is saved" in str(error) else place.before]
        has_struck = fault.has_struck
        fault.arm("", 0)
        with place.opened() as run:
            outcomes.append(place.seen(run, turn=step))
        assert outcomes[-1] in allowed, f"at step {step}"
        if not has_struck:
            break
        place.reset()
    assert place.before in outcomes
    assert not list(tmp_path.rglob(".mrjobs*"))


def test_a_run_that_goes_on_after_a_failure_has_no_new_partitions(engine, monkeypatch, capfd):
    with open_session(engine, None) as session:
        table = "create table p (n int) partitioned by (j int, k int);"
        session.run(statements(table + "insert into p partition (j = 1, k) values (1, 1)"))
        with monkeypatch.context() as patch, pytest.raises(UserError, match="changed nothing"):
            patch.setattr(os, "fsync", lambda _: os.close(-1))
            session.run(statements("insert into p partition (j = 1, k) values (2, 1), (3, 2)"))
        session.run(statements("show partitions p; select n from p"))
    assert capfd.readouterr().out == "j=1/k=1\n1\n"


def test_a_new_file_under_the_name_of_a_moved_one_is_kept(sql, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    Path("in/today").write_text("1\n")
    load = "create table t (n int) location 't'; load data inpath 'in/today' into table t;"
    with monkeypatch.context() as patch, pytest.raises(UserError, match="is saved"):
        patch.setattr("mrjobs.sql.tables.changes._carry_out", lambda *_: os.close(-1))
        sql(load)
    Path("in/today").unlink()
    Path("in/today").write_text("20\n")
    os.utime("in/today", (0, 0))
    assert sql(load + "select sum(n) from t") == ["21"]
    assert "finished an interrupted statement" in sql.captured.err


def test_only_an_old_journal_without_a_commit_is_cleared_away(sql, tmp_path):
    for age in (60, 8 * 24 * 3600):
        (journal := tmp_path / f".mrjobs-sql/{int(time.time()) - age}-{age}").mkdir(parents=True)
        (journal / "0").write_text("1\n")
    assert sql(f"create table t (n int) location '{tmp_path}'; select * from t") == []
    assert [path.name.split("-")[1] for path in (tmp_path / ".mrjobs-sql").iterdir()] == ["60"]


def test_a_journal_that_came_with_the_data_deletes_nothing_elsewhere(refusal, tmp_path):
    (journal := tmp_path / "t/.mrjobs-sql/1-a").mkdir(parents=True)
    (journal / "plan").write_text('{"first": ".", "renames": {}, "deletions": {"../mine": null}}')
    (journal / "commit").write_text("[]")
    (tmp_path / "mine").touch()
    assert "leads out" in refusal(
        f"create table t (n int) location '{tmp_path}/t'; from t select n"
    )
    assert (tmp_path / "mine").exists()


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize("sign", ["w/p/k=0/.mrjobs-sql", "w/p/k=0/part-*"])
def test_a_real_signal_during_a_partitioned_insert(sql, tmp_path, number, sign):
    warehouse = ["--warehouse", tmp_path / "w"]
    sql("create table p (n int) partitioned by (k int)", *warehouse)
    insert = """set hive.exec.dynamic.partition.mode=nonstrict; insert into p partition (k)
        select i, i % 100 from (select posexplode(split(space(9999), ' ')) as (i, s)) s"""
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    arguments = [sys.executable, "-m", "mrjobs", "sql", *warehouse, "-e", insert]
    with subprocess.Popen(arguments, env=environment) as run:
        while run.poll() is None and not any(tmp_path.glob(sign)):
            time.sleep(0.001)
        run.send_signal(number)
    counts = ["10000"] if "part-" in sign else ["0", "10000"]
    assert sql("select count(*) from p", *warehouse)[0] in counts
