"""Makes all of a statement's changes to files happen, or none, on a disk or on S3.

1. Each folder that changes gets a hidden journal, `.mrjobs-sql/ID/`, with the new files and a plan
   of the renames and deletions in that folder. Readers pass over it.
2. One file, `commit`, is written to the first of those journals. The statement has now happened.
3. Each plan is carried out, and its journal removed.

Step 3 can be repeated safely, so whichever run next lists one of the folders finishes it.
"""

import json
import os
import re
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from mrjobs.errors import UserError
from mrjobs.interrupts import signals_held
from mrjobs.storage.locations import is_uri
from mrjobs.storage.store import File, store_for

T = TypeVar("T")

JOURNALS = ".mrjobs-sql"
_IN_A_JOURNAL = re.compile(rf"(.*)/{re.escape(JOURNALS)}/(\d+-[0-9a-f]+)/[^/]+", re.DOTALL)
_ABANDONED_AFTER_SECONDS = 7 * 24 * 3600  # a younger journal may be that of a run still at work


@dataclass
class Edits:
    """What changes in one folder. Names are relative to it."""

    additions: dict[str, File] = field(default_factory=dict)
    renames: dict[str, str] = field(default_factory=dict)
    # A file that is given with a stamp is deleted only if it still has that stamp.
    deletions: dict[str, int | str | None] = field(default_factory=dict)


class Change:
    """Collects what one statement does to files. Nothing is touched before `commit`."""

    def __init__(self) -> None:
        self.edits: dict[str, Edits] = defaultdict(Edits)  # by folder
        self.expendable: set[File] = set()  # added files that need no copy, as the original goes
        self.scratch = ExitStack()  # holds files that must last until the commit
        self.afterwards: list[Callable[[], object]] = []  # messages, and tidying up
        self.is_committed = False

    def commit(self) -> None:
        """Apply the edits. A failure before `is_committed` is set leaves everything as it was."""
        # The commit goes to S3 if it can, where runs on other machines find it too.
        folders = [folder for folder, edits in self.edits.items() if edits != Edits()]
        folders.sort(key=is_uri, reverse=True)
        with ExitStack() as stack:
            try:
                if folders and not self._add_lone_file(folders):
                    self._commit_through_journals(folders, stack)
            except OSError as error:
                problem = f"cannot write to {folders[0]}: {error.strerror}."
                raise UserError(f"{problem} The statement changed nothing.") from None
            self.is_committed = True
            for action in self.afterwards:
                action()

    def _add_lone_file(self, folders: list[str]) -> bool:
        """One new file arrives whole without a journal, and so without the right to delete."""
        edits = self.edits[folders[0]]
        if folders[1:] or edits.renames or edits.deletions or len(edits.additions) > 1:
            return False
        [(name, file)] = edits.additions.items()
        self._store(file, f"{folders[0]}/{name}")
        return True

    def _commit_through_journals(self, folders: list[str], stack: ExitStack) -> None:
        first, number = folders[0], f"{int(time.time())}-{os.urandom(8).hex()}"
        commit = f"{_journal(first, number)}/commit"
        made = [folder for folder in folders if not (is_uri(folder) or os.path.exists(folder))]
        try:
            in_parallel(partial(self._stage, first, number), folders)
            stack.enter_context(signals_held(first))
            _write(commit, [_relative(folder, first) for folder in folders[1:]])
        except BaseException:
            with suppress(UserError, OSError):
                store_for(commit).delete([commit])  # S3 may have stored it, and lost the reply
                in_parallel(partial(_remove_journal, number), folders)
                for folder in filter(os.path.exists, made):
                    os.rmdir(folder)
            raise
        self.is_committed = True
        try:
            _finish(first, number)
        except (UserError, OSError, KeyboardInterrupt) as error:
            raise UserError(
                f"{str(error) or 'Interrupted.'}\nThe statement is saved, so do not repeat it. "
                "The next run that uses its tables puts the files in place."
            ) from None

    def _stage(self, first: str, number: str, folder: str) -> None:
        edits, journal = self.edits[folder], _journal(folder, number)
        # What could fail after the commit is tried now: the right to delete, and making folders.
        store_for(folder).delete([f"{journal}/plan"])
        for old, new in edits.renames.items():
            _inside(folder, old)  # raises if it leads out of the folder
            os.makedirs(os.path.dirname(_inside(folder, new)), exist_ok=True)
        renames = dict(edits.renames)
        for index, (name, file) in enumerate(edits.additions.items()):
            self._store(file, f"{journal}/{index}")
            renames[f"{JOURNALS}/{number}/{index}"] = name
        deletions = {n: stamp for n, stamp in edits.deletions.items() if n not in edits.additions}
        plan = {"first": _relative(first, folder), "renames": renames, "deletions": deletions}
        _write(f"{journal}/plan", plan)

    def _store(self, file: File, location: str) -> None:
        if file in self.expendable and not (is_uri(location) or os.path.islink(file.location)):
            with suppress(OSError):  # such as another file system
                os.makedirs(os.path.dirname(location), exist_ok=True)
                os.link(file.location, location)
                return
        store_for(location).copy(file, location)


def finish_interrupted(listing: Iterable[File]) -> bool:
    """Finish the committed statements whose journals are among these files. True if any were."""
    matches = (_IN_A_JOURNAL.fullmatch(file.location) for file in listing)
    finished = False
    for folder, number in sorted({match.groups() for match in matches if match}):
        plan = _read(f"{_journal(folder, number)}/plan")
        first = _absolute(plan["first"], folder) if plan else folder
        try:
            was_committed = _finish(first, number)
        except (UserError, OSError) as error:
            raise UserError(f"cannot finish an interrupted write to {folder}: {error}") from None
        if was_committed:
            print(f"note: finished an interrupted statement in {folder}", file=sys.stderr)
            finished = True
        elif time.time() - int(number.partition("-")[0]) > _ABANDONED_AFTER_SECONDS:
            with suppress(UserError, OSError):
                _remove_journal(number, folder)
    return finished


def _finish(first: str, number: str) -> bool:
    """Carry out a statement's plans. False if it has no commit."""
    others = _read(f"{_journal(first, number)}/commit")
    if others is None:
        return False
    in_parallel(partial(_carry_out, number), [_absolute(folder, first) for folder in others])
    _carry_out(number, first)  # last, because the commit goes with its journal
    return True


def _carry_out(number: str, folder: str) -> None:
    store = store_for(folder)
    if plan := _read(f"{_journal(folder, number)}/plan"):
        for old, new in plan["renames"].items():
            source, target = _inside(folder, old), _inside(folder, new)
            if not is_uri(folder):
                with suppress(FileNotFoundError):  # renamed already
                    os.replace(source, target)
            elif staged := store.stat(source):
                store.copy(staged, target)
        stamps = {_inside(folder, name): stamp for name, stamp in plan["deletions"].items()}
        store.delete([path for path, stamp in stamps.items() if _is_unchanged(path, stamp)])
    _remove_journal(number, folder)


def _is_unchanged(path: str, stamp: int | str | None) -> bool:
    return stamp is None or getattr(store_for(path).stat(path), "stamp", None) == stamp


def _remove_journal(number: str, folder: str) -> None:
    store_for(folder).delete_folder(_journal(folder, number))
    if not is_uri(folder):
        with suppress(OSError):  # it holds another run's journal
            os.rmdir(f"{folder}/{JOURNALS}")


def _journal(folder: str, number: str) -> str:
    return f"{folder}/{JOURNALS}/{number}"


def _inside(folder: str, name: str) -> str:
    """A plan may have come with someone else's data, so it reaches only its own folder."""
    path = f"{folder}/{name}"
    if not is_uri(folder):
        root = os.path.realpath(folder)
        if os.path.commonpath([root, os.path.realpath(os.path.dirname(path))]) != root:
            raise UserError(f"{path} leads out of {folder}, so it is left alone.")
    return path


def _relative(place: str, start: str) -> str:
    """Local paths are kept relative, so that a warehouse may be moved or mounted elsewhere."""
    if is_uri(place) or is_uri(start):
        return place
    return os.path.relpath(os.path.realpath(place), os.path.realpath(start))


def _absolute(place: str, start: str) -> str:
    if is_uri(place) or is_uri(start):
        return place
    return os.path.realpath(os.path.join(start, place))


def _write(location: str, content: object) -> None:
    store_for(location).put(location, [json.dumps(content).encode()])


def _read(location: str) -> Any:
    file = store_for(location).stat(location)
    return json.loads(b"".join(file.chunks())) if file else None


def in_parallel(work: Callable[..., T], *arguments: Sequence) -> list[T]:
    """Like `map`, on several threads, for work that waits on a disk or on S3."""
    if len(arguments[0]) <= 1:  # this thread can be interrupted, and others cannot
        return list(map(work, *arguments))
    with ThreadPoolExecutor(8) as pool:  # after an error, `map` cancels what has not begun
        return list(pool.map(work, *arguments))
