"""Fills in the report's page."""

import logging
import os
import shlex
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import partial
from importlib.resources import files
from itertools import pairwise
from string import Template

from mrjobs.errors import UserError
from mrjobs.formats.table.result import RESULT_HOLDS
from mrjobs.inputs.positions import with_line_numbers
from mrjobs.inputs.tally import BY_GROUP, DROPPED, FILES, INPUT, PASSED_OVER, UNREADABLE
from mrjobs.kit import failures
from mrjobs.kit.job import Job
from mrjobs.kit.output import TSV
from mrjobs.kit.results import result_rows
from mrjobs.kit.summary import Summary
from mrjobs.kit.task.tasklog import Counters, TaskLog
from mrjobs.masking import HIDDEN, masked
from mrjobs.runners.report import results
from mrjobs.runners.report.charts import bars, text
from mrjobs.runners.result_formats import Result
from mrjobs.storage.locations import is_uri
from mrjobs.storage.store import store_for

logger = logging.getLogger(__name__)

_INPUTS_SHOWN = 20
_LONGEST_TEXT = 8000
_SLOWEST_TASKS = 30
_MARK = b'<meta name="generator" content="mrjobs">'


class Report:
    """Make it as the run starts, and write it when the run ends in any way."""

    def __init__(self, job: Job, runner: str, inputs: list[str], secrets: list[str]) -> None:
        self._job, self._runner, self._inputs, self._secrets = job, runner, inputs, secrets
        self._started, self._clock = datetime.now().astimezone(), time.monotonic()
        self._path = str(job._kit_settings.report)
        _check_path(self._path)

    def write_failure(self, error: BaseException, summary: Callable[[], Summary]) -> None:
        try:
            if isinstance(error, KeyboardInterrupt):
                self.write(Summary([], []), failure="Stopped.")
            else:
                self.write(summary(), failure=with_line_numbers(failures.describe(error)))
        except (UserError, OSError) as second:  # it must not hide why the run failed
            logger.warning("Could not write %s: %s", self._path, second)

    def write(
        self,
        summary: Summary,
        remarks: Sequence[str] = (),
        table: Result | None = None,
        failure: str | None = None,
    ) -> None:
        seconds, trial = time.monotonic() - self._clock, self._job._kit_settings.trial
        rows, row_count = result_rows(self._job, partial(table.chunks, TSV)) if table else (None, 0)
        columns = list(table and table.columns() or ())
        # Secrets are masked first: escaping or shortening a text would disguise them.
        hide = partial(masked, secrets=self._secrets)

        def safe(value: str) -> str:
            return text(hide(value), _LONGEST_TEXT)

        facts = {
            "records read": f"{summary.records:,}",
            "files": f"{summary.group(INPUT).get(FILES[1], 0):,}",
            "result rows": f"{row_count:,}",
            "time": f"{seconds:.2f} s",
            "runner": self._runner,
        }
        if failure:  # the tasks that failed have counted nothing
            facts = {name: facts[name] for name in ("time", "runner")}
        unlisted = len(self._inputs) - _INPUTS_SHOWN
        inputs = self._inputs[:_INPUTS_SHOWN] + [f"and {unlisted:,} more"] * (unlisted > 0)
        command = shlex.join(map(hide, _without_secret_values(_command(self._job))))
        about = {
            "Command": f"<code>{safe(command)}</code>",
            "Input": "<br>".join(map(safe, inputs)),
            "Started": f"{self._started:%Y-%m-%d %H:%M:%S %Z}",
            "Notes": "<br>".join(map(safe, [*remarks, *summary.span_lines()])),
        }
        notices = f'<p class="notice">{safe(trial)}</p>' if trial else ""
        if failure:
            notices += f'<div class="notice failed">The run failed.<pre>{safe(failure)}</pre></div>'
        examples = summary.examples(UNREADABLE) + summary.examples(PASSED_OVER)
        template = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
        sections = {
            "results": rows and results.shown(columns, rows, row_count),
            "steps": _steps(summary, hide),
            "times": _task_times(summary.logs),
            "skew": _reducer_skew(summary.logs),
        }
        page = Template(template).substitute(
            title=safe(type(self._job).__name__)
            + (" (failed)" if failure else " (trial)" * bool(trial)),
            notices=notices,
            facts="".join(f"<div><dd>{v}</dd><dt>{k}</dt></div>" for k, v in facts.items()),
            about="".join(
                f'<tr><th scope="row">{k}</th><td>{v}</td></tr>' for k, v in about.items() if v
            ),
            notes="".join(f"<li>{safe(example)}</li>" for example in examples),
            **{name: html or "" for name, html in sections.items()},
            **{f"no_{name}": "" if html else " hidden" for name, html in sections.items()},
        )
        store_for(self._path).put(self._path, [page.encode(errors="replace")])


def _check_path(path: str) -> None:
    """Only an earlier report is replaced. --overwrite is about the result."""
    if is_uri(path) or os.path.isdir(path):
        raise UserError(f"--report {path} is not a local file. Name one, such as run.html.")
    if not os.access(os.path.dirname(os.path.abspath(path)), os.W_OK):
        raise UserError(f"cannot write {path}. Check that its folder exists.")
    if os.path.exists(path) and os.path.getsize(path):
        with open(path, "rb") as file:
            if _MARK not in file.read(1024):
                raise UserError(f"{path} is no report, so it is not replaced. Choose another name.")


def _command(job: Job) -> list[str]:
    arguments = job._kit_typed or job._cl_args
    if sys.argv[0].startswith("mrjobs "):
        return [*sys.argv[0].split(), *arguments]
    script = job.mr_job_script()
    nearby = os.path.relpath(script)
    return ["python", script if nearby.startswith("..") else nearby, *arguments]


def _without_secret_values(command: list[str]) -> Iterator[str]:
    """`--password VALUE` is masked as `--password=VALUE` is."""
    for before, word in pairwise(["", *command]):
        is_secret = before.startswith("--") and masked(f"{before}=value") == f"{before}={HIDDEN}"
        yield HIDDEN if is_secret else word


def _steps(summary: Summary, hide: Callable[[str], str]) -> str:
    rows = []
    for step, counters in enumerate(summary.step_counters):
        logs = [log for log in _succeeded(summary.logs) if log.step == step]
        first = [log for log in logs if log.stage == "mapper"] or logs
        last = [log for log in logs if log.stage == "reducer"] or first
        records = [
            f"{sum(log.notes[field] for log in stage):,}" if logs else "unknown"
            for field, stage in (("records_in", first), ("records_out", last))
        ]
        cells = "".join(f'<td class="number">{text}</td>' for text in records)
        rows.append(f"<tr><td>{step + 1}</td>{cells}<td>{_reasons(counters, hide)}</td></tr>")
    return "".join(rows)


def _reasons(step_counters: Counters, hide: Callable[[str], str]) -> str:
    counters = Summary([step_counters], []).counters
    groups = [UNREADABLE, PASSED_OVER, DROPPED]
    groups += sorted(counters.keys() - {INPUT, BY_GROUP, RESULT_HOLDS, *groups})
    return "".join(
        f'<div><span class="number">{amount:,}</span> '
        f"{text(hide(name if group == 'job' else f'{group}: {name}'))}</div>"
        for group in groups
        for name, amount in sorted(counters.get(group, {}).items(), key=lambda item: -item[1])
    )


def _task_times(logs: list[TaskLog]) -> str:
    timed = _succeeded(logs)
    slowest = sorted(timed, key=lambda log: -log.notes["seconds"])[:_SLOWEST_TASKS]
    shown = sorted(slowest, key=lambda log: (log.step, log.stage == "reducer", log.number))
    if not shown:
        return ""
    chart = bars([(log.name, s, f"{s:.3f} s") for log in shown for s in [log.notes["seconds"]]])
    if len(timed) > len(shown):
        chart += f"<p>These are the slowest of {len(timed):,} tasks.</p>"
    if retried := [log.name for log in logs if log.failed]:
        chart += f"<p>Tried again after a failure: {text(', '.join(retried), 400)}.</p>"
    return chart


def _reducer_skew(logs: list[TaskLog]) -> str:
    loads: dict[int, list[int]] = {}
    for log in _succeeded(logs):
        if log.stage == "reducer":
            loads.setdefault(log.step, []).append(log.notes["records_in"])
    return "".join(
        f"<tr><td>{step + 1}</td>"
        + "".join(f'<td class="number">{n:,}</td>' for n in (len(load), min(load), max(load)))
        + f'<td class="number">{max(load) / (statistics.mean(load) or 1):.2f}</td></tr>'
        for step, load in sorted(loads.items())
    )


def _succeeded(logs: list[TaskLog]) -> list[TaskLog]:
    return [log for log in logs if not log.failed and "seconds" in log.notes]
