"""`--checkpoint DIR`: a copy of each finished step's output, and a record of how it was made.

    DIR/mrjobs-checkpoint.json      the kept steps, in order
    DIR/step-2-5f1c9a0e/part-00000  a new folder for each copy, so that two are never mixed
    DIR/step-2-5f1c9a0e/written-*   what the step saved for second outputs

The record names a file before it is written, and only files that it names are ever deleted.
"""

import json
import logging
import os
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from mrjobs.errors import UserError
from mrjobs.kit.settings import Settings
from mrjobs.kit.task.tasklog import Counters, TaskLog, note_line
from mrjobs.runners.fingerprint import CODE, Fingerprint, Handover, differences
from mrjobs.storage.account import Account
from mrjobs.storage.locations import scheme_of
from mrjobs.storage.store import File, store_for

log = logging.getLogger(__name__)

RECORD = "mrjobs-checkpoint.json"
_FORMAT = "mrjobs checkpoint 1"
_OWN_FILE = re.compile(r"step-\d+-[0-9a-f]{8}/[^/.][^/]*")


@dataclass
class KeptStep:
    fingerprint: Fingerprint
    handover: str  # a digest of what the next step needs of this one's output
    parts: dict[str, list[Any]]  # size and stamp, by path in the checkpoint
    counters: Counters
    logs: list[dict[str, Any]]


class Checkpoint:
    """Making one chooses the steps to reuse."""

    def __init__(
        self,
        settings: Settings,
        account: Account | None,
        now: Fingerprint,
        handovers: Sequence[Handover],
    ) -> None:
        folder = str(settings.checkpoint)
        if scheme_of(folder) not in ("file", "s3", "hdfs"):
            raise UserError(f"cannot keep a checkpoint in {folder}. Use a path, s3 or hdfs.")
        self._name, self._store = folder, store_for(folder, account)
        self._folder = self._store.canonical(folder).rstrip("/")
        self._steps: list[KeptStep] = []
        self._unused: list[str] = []  # files that may exist, and belong to no kept step
        self._fingerprint, self._handovers = now, handovers
        self.notes: list[str] = []  # for the summary
        self._read()
        self._valid = self._reusable(settings.from_step)  # kept steps that suit this run
        self.reused = self._steps[: self._valid]
        if not settings.dry_run:
            self._save()  # a folder that cannot be written is refused before any work

    def _reusable(self, from_step: int | None) -> int:
        """How many steps. With `from_step`, those before it, whatever their code."""
        fingerprint, handovers = self._fingerprint, self._handovers
        wanted = len(handovers) if from_step is None else from_step - 1
        count, why = 0, ""
        for step in self._steps[:wanted]:
            changes = differences(step.fingerprint, fingerprint)
            if changes := [name for name in changes if not (from_step and name == CODE)]:
                why = f"{_listed(changes)} changed"
                break
            count += 1
        if from_step and count < wanted:
            raise UserError(
                f"--from-step {from_step} needs step {count + 1} from {self._name}, but "
                f"{why or 'it was never kept there'}. Leave out --from-step to compute it."
            )
        is_mended = count and self._steps[count - 1].fingerprint != fingerprint
        if is_mended and handovers[count - 1].is_prepared:
            count, why = count - 1, f"it also does the first half of step {count + 1}"
            while count and handovers[count].passes_on:
                count -= 1
        while count and (flaw := self._flaw(count - 1)):
            count, why = count - 1, flaw
        if count:
            is_old = any(step.fingerprint != fingerprint for step in self._steps[:count])
            made = ", as computed by the earlier code" * is_old
            self.notes.append(
                f"Reused {_steps(count)} of {len(handovers)} from {self._name}{made}."
            )
        if why:
            self.notes.append(f"Step {count + 1} was computed again, because {why}.")
        return count

    def logs(self) -> list[TaskLog]:
        return [TaskLog(**fields) for step in self.reused for fields in step.logs]

    def last_parts(self) -> list[File]:
        """The output of the last step that is reused."""
        return [file for file in self._files(self.reused[-1]) if not _is_written(file)]

    def written(self) -> list[File]:
        """What the reused steps have saved for second outputs."""
        return [file for step in self.reused for file in self._files(step) if _is_written(file)]

    def restore(self, folder: str) -> None:
        """Copy that output to where the next step will look for it."""
        parts = {part.name: part for part in self.last_parts()}
        store_for(folder, self._store.account).fill(folder, parts)

    def keep(self, number: int, parts: list[File], counters: Counters, logs: list[TaskLog]) -> None:
        """A failure is only told: the step's output is still there, and the run can finish."""
        if number != self._valid:  # an earlier step could not be kept
            return
        name = f"step-{number + 1}-{os.urandom(4).hex()}"
        paths = [f"{name}/{part.name}" for part in parts]
        try:
            self._unused += paths
            self._save()
            self._store.fill(f"{self._folder}/{name}", {part.name: part for part in parts})
            copies = self._store.list(f"{self._folder}/{name}")
            kept = {f"{name}/{file.name}": [file.size, file.stamp] for file in copies}
            replaced = [path for step in self._steps[number:] for path in step.parts]
            self._unused = [path for path in self._unused if path not in kept] + replaced
            # Only the notes: a job may have logged anything, and a great deal of it.
            notes = [
                asdict(replace(task, text=note_line(**task.notes)))
                for task in logs
                if not task.failed
            ]
            step = KeptStep(self._fingerprint, self._handovers[number].form, kept, counters, notes)
            self._steps[number:] = [step]
            self._save()
            self._valid += 1
            self._delete_unused()
        except (UserError, OSError) as error:
            log.warning("Could not update the checkpoint after step %d: %s", number + 1, error)

    def what_is_kept(self) -> str | None:
        """For a run that has failed or was stopped."""
        if not self._valid:
            return None
        return f"The checkpoint {self._name} holds {_steps(self._valid)}, for the next run."

    def _flaw(self, number: int) -> str | None:
        """Why the step after this one cannot start from its output."""
        step = self._steps[number]
        if step.handover != self._handovers[number].form:
            return "its output is now needed in another form"
        for kept in self._steps[: number + 1]:
            files = self._files(kept)
            is_needed = files and (kept is step or any(map(_is_written, files)))
            if is_needed and self._store.list(files[0].location.rpartition("/")[0]) != files:
                return "its files in the checkpoint are missing or altered"
        return None

    def _files(self, step: KeptStep) -> list[File]:
        return [File(f"{self._folder}/{path}", *state) for path, state in step.parts.items()]

    def _read(self) -> None:
        file = self._store.stat(f"{self._folder}/{RECORD}")
        if file is None:
            if self._store.stat(self._folder):
                raise UserError(f"--checkpoint {self._name} is a file. Name a folder.")
            return
        try:
            record = json.loads(b"".join(file.chunks(self._store.account)))
            self._steps = [KeptStep(**fields) for fields in record["steps"]]
            self._unused = list(record["unused"])
            paths = [*self._unused, *(path for step in self._steps for path in step.parts)]
            is_ours = record["format"] == _FORMAT and all(map(_OWN_FILE.fullmatch, paths))
        except (ValueError, KeyError, TypeError):
            is_ours = False
        if not is_ours:
            raise UserError(
                f"{self._name.rstrip('/')}/{RECORD} is damaged, or is not from this version of "
                "mrjobs. Remove it, or name another folder with --checkpoint."
            )

    def _save(self) -> None:
        record = {
            "format": _FORMAT,
            "steps": list(map(asdict, self._steps)),
            "unused": self._unused,
        }
        self._store.put(f"{self._folder}/{RECORD}", [json.dumps(record).encode()])

    def _delete_unused(self) -> None:
        locations = [f"{self._folder}/{path}" for path in self._unused]
        self._store.delete(locations)
        for folder in {location.rpartition("/")[0] for location in locations}:
            if not self._store.list(folder):
                self._store.delete_folder(folder)
        self._unused = []


def _is_written(file: File) -> bool:
    return file.name.startswith("written-")


def _steps(count: int) -> str:
    return {1: "step 1", 2: "steps 1 and 2"}.get(count, f"steps 1 to {count}")


def _listed(names: list[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}" if names[1:] else names[0]
