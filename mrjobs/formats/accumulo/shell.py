"""Follows the Accumulo shell's text line by line: a script, a scan, or a session with prompts."""

import re

from mrjobs.formats.accumulo.binary import Unreadable
from mrjobs.formats.accumulo.commands import parse_change, parse_scan_line, split_words
from mrjobs.formats.accumulo.entries import UNTIMED, Entry, escape

_CHANGES = {b"insert", b"delete"}
_SCANS = {b"scan", b"grep", b"egrep"}
_SELECTS = {b"createtable", b"table"}
_DROPS = {b"deletetable", b"droptable"}
# What these do to the cells cannot be told from the script, or is not imitated here.
_UNFOLLOWABLE = set(
    b"""clonetable deletemany deletenamespace deleterows execfile importdirectory importtable
    renamenamespace renametable script setiter""".split()
)
_HARMLESS = set(
    b"""? about addauths addsplits authenticate bye classpath clear cls compact config constraint
    createnamespace createuser debug deleteauths deleteiter deletescaniter deleteshelliter
    deleteuser dropuser du exit exporttable fate flush formatter getauths getgroups getsplits grant
    help history info listbulk listcompactions listiter listscans listshelliter listtablets maxrow
    merge namespacepermissions namespaces notable offline online passwd ping quit revoke setauths
    setgroups setscaniter setshelliter sleep summaries systempermissions tablepermissions tables
    trace user userpermissions users whoami""".split()
)
_COMMANDS = _CHANGES | _SCANS | _SELECTS | _DROPS | _UNFOLLOWABLE | _HARMLESS

_CREATETABLE_OPTIONS_WITH_VALUES = set(
    b"""-cc --copy-config -cs --copy-splits -sf --splits-file -f --formatter
    -prop --init-properties -l --locality -i --iter""".split()
)

_PROMPT = re.compile(rb" *[^\s@]+@[^\s>]+(?: ([\w.]+))?>(?: |$)")
_SCAN_SETTING = re.compile(rb"table\.(iterator\.scan\.(?!vers\b)|security\.scan\.)[\w.]+=")
_LOG = re.compile(rb"\d{4}-\d\d-\d\d[T ][\d:,.]+ \[[\w.$]+\] ([A-Z]+) *: ")
_CHATTER = re.compile(
    rb"\s*$|\s*#|-( |$)|-+ ?hit any key to continue|Shell - Apache Accumulo"
    rb"|SLF4J|Loading configuration|Password:|\$ .*accumulo"
)


def command_in(line: bytes) -> bytes:
    word = line.lstrip().partition(b" ")[0].rstrip().lower()
    return word if word in _COMMANDS else b""


def prompt_in(line: bytes) -> re.Match[bytes] | None:
    prompt = _PROMPT.match(line) if b">" in line else None
    # A row such as <ann@example.org> starts a scan line in the same way.
    return (
        prompt if prompt and (command_in(line[prompt.end() :]) or not is_scan_line(line)) else None
    )


def is_scan_line(line: bytes) -> bool:
    try:
        return parse_scan_line(line) is not None
    except ValueError:
        return True


def _is_typed(line: bytes) -> bool:
    """Whether a line with the shape of a scan's is an insert or a comment: `insert r f:x q [1]`."""
    return b"]\t" not in line and (command_in(line) == b"insert" or line.startswith(b"#"))


def is_command(line: bytes) -> bool:
    """Whether this surely is a command. One word cannot tell: `user 1,f,q,v` is a row of CSV."""
    if prompt_in(line) or line.strip().lower() in _COMMANDS:
        return True
    if b"]\t" in line or command_in(line) not in _CHANGES:
        return False
    try:
        return bool(parse_change(line.strip(), UNTIMED))
    except ValueError:
        return False


def is_chatter(line: bytes) -> bool:
    """A blank line, a comment, or something that the shell says on its own account."""
    return bool(_LOG.match(line) or _CHATTER.match(line) and not is_scan_line(line))


class Shell:
    """Gives the entry, if any, that each line in turn writes or shows.

    A line that cannot be read is a ValueError. One that spoils the whole file is Unreadable.
    """

    def __init__(self, clock: int = UNTIMED) -> None:
        self._clock = clock
        self._shown_at = UNTIMED
        self._prompted = False  # Then a line with no prompt is output, never a command.
        self._awaits_cells = True
        self._current_table: bytes | None = None
        self._used_table: bytes | None = None
        self._has_cells = False

    def read(self, line: bytes) -> Entry | None:
        if prompt := prompt_in(line):
            self._prompted = True
            self._current_table = prompt[1]
            return self._run(line[prompt.end() :])
        log = _LOG.match(line)
        if log and log[1] in (b"ERROR", b"FATAL"):
            if self._awaits_cells:
                raise Unreadable(
                    "holds an error from the shell, so the scan is incomplete. Scan again."
                )
            raise ValueError("an error from the shell")
        if log or not self._awaits_cells:
            return None
        try:
            entry = parse_scan_line(line, self._shown_at)
        except ValueError:
            if self._prompted or not _is_typed(line):
                raise
            entry = None
        if entry:
            self._use(self._current_table)
            return entry
        if _CHATTER.match(line):
            return None
        if self._prompted or not command_in(line):
            raise ValueError("neither a line of scan output nor a shell command")
        return self._run(line)

    def _run(self, line: bytes) -> Entry | None:
        line = line.strip(b"\t").lstrip()
        command = command_in(line)
        self._awaits_cells = command in _SCANS or not self._prompted
        if command in _CHANGES:
            self._clock += 1
            entry, table = parse_change(line, self._clock)
            self._shown_at = self._clock
            self._use(table or self._current_table)
            return entry
        if command in _UNFOLLOWABLE or command in _DROPS and self._has_cells:
            raise Unreadable(
                f"uses `{command.decode()}`, which mrjobs cannot follow. "
                "Remove that line, or run the script in Accumulo and export the table."
            )
        if command == b"config" and _SCAN_SETTING.search(line):
            raise Unreadable(
                "changes how the table is scanned, which mrjobs cannot follow. "
                "Remove that `config` line, or run the script in Accumulo and export the table."
            )
        if command in _SELECTS or command in _SCANS and self._prompted:
            self._select(command, split_words(line)[1:])
        elif not command and not _CHATTER.match(line):
            raise ValueError("an unknown shell command")
        return None

    def _select(self, command: bytes, words: list[bytes]) -> None:
        for before, word in zip([b"", *words], words, strict=False):
            if command in _SCANS:
                if before in (b"-t", b"--table"):
                    self._current_table = word
            elif not word.startswith(b"-") and before not in _CREATETABLE_OPTIONS_WITH_VALUES:
                self._current_table = word

    def _use(self, table: bytes | None) -> None:
        self._has_cells = True
        self._used_table = self._used_table or table
        if table and table != self._used_table:
            names = " and ".join(escape(name or b"") for name in (self._used_table, table))
            raise Unreadable(f"fills two tables, {names}. Keep the lines of one of them.")
