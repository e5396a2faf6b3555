"""Times each job against its peers, as whole processes, and prints ratios and peak memory."""

import argparse
import compileall
import hashlib
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
PEERS = ROOT / "benchmarks" / "peers"
DATA = ROOT / ".cache" / "bench"
FOUR_DAYS, ALL_DAYS = ("2001-09-05", "2001-09-08"), ("2000-01-01", "2002-12-31")
MOST_MEGABYTES = 500
SLOW_PEER_SECONDS = 30  # one run of such a peer is enough

Command = list[str | Path]


@dataclass
class Case:
    ours: Command
    peers: dict[str, Command]
    target: float | None = None  # the highest ratio to the fastest peer
    same_answer: bool = True
    same_order: bool = True


class Timing(NamedTuple):
    seconds: float
    megabytes: float  # of the largest process
    answer: str


@dataclass
class Cases:
    """Each method named case_* makes its input, if that is not there yet, and gives a Case."""

    scale: int
    python: Command = field(default_factory=lambda: [sys.executable])

    def case_rows(self, days: tuple[str, str] = FOUR_DAYS, target: float | None = 1.5) -> Case:
        rows = self._made("rows", 10_000_000 * self.scale)
        peers = {
            "DuckDB": [*self.python, PEERS / "enron_duckdb.py", rows, *days],
            "Polars": [*self.python, PEERS / "enron_polars.py", rows, *days],
        }
        return Case(self._enron(rows, days), peers, target)

    def case_rows_all_kept(self) -> Case:
        return self.case_rows(ALL_DAYS, None)

    def case_words(self) -> Case:
        text = self._made("text", 120_000_000 * self.scale, 500_000)
        ours = [*self.python, ROOT / "mrjobs/wordcount.py", "-r", "local", text]
        return Case(ours, {"DuckDB": [*self.python, PEERS / "wordcount_duckdb.py", text]}, 2)

    def case_mail(self, days: tuple[str, str] = FOUR_DAYS, target: float | None = 0.25) -> Case:
        maildir = self._made("maildir", 50_000 * self.scale)
        peer = [*self.python, PEERS / "enron_email.py", maildir, *days]
        return Case(self._enron(maildir, days), {"email": peer}, target)

    def case_mail_all_kept(self) -> Case:
        return self.case_mail(ALL_DAYS, None)

    def case_tarball(self) -> Case:
        tarball = self._made(
            "tarball", self._made("maildir", 50_000 * self.scale), ending=".tar.gz"
        )
        # With /dev/null as its output, GNU tar still unpacks everything.
        peer: Command = ["sh", "-c", 'tar -xzOf "$0" > /dev/null', tarball]
        return Case(self._enron(tarball, FOUR_DAYS), {"tar": peer}, 2.5, same_answer=False)

    def case_demo(self) -> Case:
        line = DATA / "one-line.txt"
        line.write_text("one line\n")
        ours = self._enron(ROOT / "data/mail", FOUR_DAYS)
        return Case(ours, {"mrjob": self._plain("mrjob", line)}, 0.5, same_answer=False)

    def case_plain_big_file(self) -> Case:
        return self._against_stock(self._made("text", 20_000_000, 100_000), 1)

    def case_plain_small_files(self) -> Case:
        return self._against_stock(self._made("small_files", 800), 1 / 50)

    def case_rows_two_cores(self) -> Case:
        return _against_one_core(self.case_rows())

    def case_words_two_cores(self) -> Case:
        return _against_one_core(self.case_words())

    def case_mail_two_cores(self) -> Case:
        return _against_one_core(self.case_mail())

    def _enron(self, path: Path, days: tuple[str, str]) -> Command:
        job = ROOT / "mrjobs/enron.py"
        return [*self.python, job, "-r", "local", "--start", days[0], "--end", days[1], path]

    def _against_stock(self, path: Path, target: float) -> Case:
        # mrjob prints its part files in no fixed order.
        peers = {"mrjob": self._plain("mrjob", path)}
        return Case(self._plain("mrjobs", path), peers, target, same_order=False)

    def _plain(self, base: str, path: Path) -> Command:
        # Without the second setting, each of mrjob's processes would also load setuptools.
        settings = ["env", f"PLAIN_BASE={base}"]
        settings += ["SETUPTOOLS_USE_DISTUTILS=stdlib"] * (base == "mrjob")
        return [*settings, *self.python, PEERS / "plain_wordcount.py", "-r", "local", path]

    def _made(self, kind: str, *arguments: int | Path, ending: str = "") -> Path:
        name = "-".join([kind, *(a.name if isinstance(a, Path) else str(a) for a in arguments)])
        path, unfinished = DATA / f"{name}{ending}", DATA / "unfinished"
        if not path.exists():
            print(f"making {path.name} ...", file=sys.stderr)
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.mkdir()
            # In another process: a child's peak memory starts at its parent's.
            call = f"generate.{kind}(*{(unfinished / name, *arguments)!r})"
            program = f"import generate; from pathlib import PosixPath; {call}"
            subprocess.run([*self.python, "-c", program], cwd=PEERS.parent, check=True)
            (unfinished / name).rename(path)
        return path


def _against_one_core(case: Case) -> Case:
    core = str(min(os.sched_getaffinity(0)))
    return Case(case.ours, {"one core": ["taskset", "-c", core, *case.ours]})


def timed(command: Command, in_order: bool = True) -> Timing:
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as log:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = status
        if status:
            log.seek(0)
            sys.exit(f"{command} failed:\n{log.read().decode()}")
        output.seek(0)
        answer = hashlib.sha256()
        for line in output if in_order else sorted(output):
            answer.update(line)
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return Timing(seconds, megabytes, answer.hexdigest())


def measure(name: str, case: Case, runs: int, has_targets: bool) -> bool:
    """Print one row of the table, and say whether the case met its limits."""
    timed(case.ours)  # fills the page cache for all
    ours: list[Timing] = []
    peers: dict[str, list[Timing]] = {peer: [] for peer in case.peers}
    for _ in range(runs):
        ours.append(timed(case.ours, case.same_order))
        for peer, timings in peers.items():
            is_slow = timings and timings[0].seconds > SLOW_PEER_SECONDS
            timings.append(timings[0] if is_slow else timed(case.peers[peer], case.same_order))
    for peer, timings in peers.items():
        if case.same_answer and {run.answer for run in ours + timings} != {ours[0].answer}:
            sys.exit(f"{name}: the answer differs from that of {peer}")

    def median(timings: list[Timing]) -> float:
        return statistics.median(run.seconds for run in timings)

    fastest = min(peers, key=lambda peer: median(peers[peer]))
    paired = zip(ours, peers[fastest], strict=True)
    ratio = statistics.median(mine.seconds / theirs.seconds for mine, theirs in paired)
    peak, target = max(run.megabytes for run in ours), case.target if has_targets else None
    met = ratio <= (target or ratio) and peak <= MOST_MEGABYTES
    theirs = ", ".join(
        f"{peer} {median(timings):.2f} s, {max(run.megabytes for run in timings):,.0f} MB"
        for peer, timings in peers.items()
    )
    cells = [name, f"{median(ours):.2f} s", f"{peak:.0f} MB", theirs, f"{ratio:.3g}", target or ""]
    print("|", " | ".join(map(str, cells)), "|" if met else "| MISSED", flush=True)
    return met


def main() -> None:
    names = [name.removeprefix("case_") for name in vars(Cases) if name.startswith("case_")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"some of: {', '.join(names)}")
    parser.add_argument("--runs", type=int, default=5, help="paired runs of each (default: 5)")
    parser.add_argument("--scale", type=int, default=1, help="multiply the size of the input")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(names):
        parser.error(f"no such case: {', '.join(unknown)}")
    DATA.mkdir(parents=True, exist_ok=True)
    compileall.compile_dir(ROOT / "mrjobs", quiet=1)  # as pip has done for the peers
    cases = Cases(options.scale)
    print("| Case | mrjobs | Peak | Peers | Ratio | At most |\n|---|---|---|---|---|---|")
    results = []
    for name in options.cases or names:
        make: Callable[[], Case] = getattr(cases, f"case_{name}")
        results.append(measure(name, make(), options.runs, options.scale == 1))
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
