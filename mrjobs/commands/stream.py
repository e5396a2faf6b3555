"""`mrjobs stream`: turns a Hadoop Streaming command line into the options of the Stream job."""

import difflib
import os
import re
import shlex
import shutil
import sys
from collections import defaultdict, deque
from pathlib import Path

from mrjobs.commands import key_fields
from mrjobs.commands.stream_job import Stream
from mrjobs.errors import UserError
from mrjobs.runners.base import REDUCES
from mrjobs.runners.shipping import JobCode

_STAGES = ("mapper", "combiner", "reducer")
_FORMATS = {"inputformat": "TextInputFormat", "outputformat": "TextOutputFormat", "io": "text"}
_AS_SETTINGS = {"partitioner": key_fields.PARTITIONER, "numReduceTasks": REDUCES}
# The flags that take a value, with one dash or two, and the name under which each is gathered.
_NAMES = [*_STAGES, *_FORMATS, *_AS_SETTINGS, "input", "output", "cmdenv", "jobconf"]
_NAMES += ["file", "files", "archives"]
_FLAGS = {dashes + name: name for name in _NAMES for dashes in ("-", "--")}
_FLAGS |= {"-D": "jobconf", "--reducers": "numReduceTasks"}
_FLAGS |= {"-cacheFile": "file", "-cacheArchive": "archives"}
_SWITCHES = {"-verbose": "-v", "-help": "--help", "-info": "--help"}
_LIKE_HADOOPS = re.compile(r"-(?!r(?:inline|local|hadoop|spark|emr)$|[qv]+$)[a-zA-Z]{2,}")

# Settings that would change the result, and that no runner but Hadoop would honour.
_UNSUPPORTED = re.compile(
    r"stream\.|textinputformat\.|.*(textoutputformat\.separator|\.fieldsel\.|output\.compress$"
    r"|fileoutputformat\.compress$|group\.comparator|groupfn\.class|(in|out)put\.?format\.class)"
)
_DEFAULTS = {"\t", "\\t", "1", "false", "text"}
_IDENTITY = re.compile(r"org\.apache\.hadoop\.mapred\.lib\.Identity(Mapper|Reducer)")
_JAVA = re.compile(r"aggregate|org\.apache\.hadoop\.[\w.]+")
_SHELL_WORDS = re.compile(r"\|\|?|&&|;|<|\d?>>?(&\d|/dev/null)?")
_SCRIPT = re.compile(r"[^/-].*\.(py|sh|rb|pl|js|R|awk)")
_PATH = re.compile(r"(?<![\w./$-])[\w./][\w./-]*")
_BRINGS_FILES = re.compile("--archive|--dir|--setup|--conf-path|-c")
_INTERPRETER = re.compile(r"(python|pypy|perl|ruby|node|Rscript|java|bash|sh)[\d.]*")


def main(argv: list[str]) -> int:
    sys.argv = ["mrjobs stream", *job_arguments(argv)]
    Stream._kit_typed = argv
    Stream.run()
    return 0


def job_arguments(argv: list[str]) -> list[str]:
    """Translate a Hadoop Streaming command line into the arguments of the `Stream` job."""
    given, rest = _sorted_out(argv)
    if {"-h", "--help"} & set(rest):
        return rest
    commands = {stage: command.strip() for stage in _STAGES for command in given[stage]}
    if not commands.keys() & {"mapper", "reducer"}:
        raise UserError("name a command, as in --mapper 'python mapper.py'. See --help.")
    if commands.get("reducer") == "NONE":
        given["numReduceTasks"].append("0")
        del commands["reducer"]
    arguments = _setting_arguments(given)
    for name, option in (("output", "-o"), ("cmdenv", "--cmdenv"), ("archives", "--archives")):
        arguments += [word for value in given[name] for word in (option, value)]
    shipped = _Shipment(given, is_complete=not any(map(_BRINGS_FILES.match, arguments + rest)))
    for stage, command in commands.items():
        if not _IDENTITY.fullmatch(command):
            arguments.append(f"--command-of-{stage}={_runnable(stage, command, shipped)}")
    arguments += [f"--ship={path}#{name}" for name, path in shipped.paths.items()]
    arguments += [f"--link={path}" for path in sorted(shipped.links)]
    for value in given["input"]:
        arguments += [value] if os.path.exists(value) else re.split(r",(?![^{]*})", value)
    return arguments + rest


def _sorted_out(argv: list[str]) -> tuple[dict[str, list[str]], list[str]]:
    """The values of the flags that are handled here, by name, and the words that are left."""
    given, rest, words = defaultdict[str, list[str]](list), [], deque(argv)
    while words and words[0] != "--":
        word = words.popleft()
        flag, has_value, value = word.partition("=")
        if word.startswith("-D") and word != "-D":
            given["jobconf"].append(word[2:])
        elif flag in _FLAGS:
            if not has_value and (not words or words[0].partition("=")[0] in _FLAGS):
                raise UserError(f"{word} needs a value. See `mrjobs stream --help`.")
            given[_FLAGS[flag]].append(value if has_value else words.popleft())
            # On Hadoop's own command line, no input stands alone, and these take several.
            takes_more = word in ("-input", "-file") and "-input" in argv
            while takes_more and words and not words[0].startswith("-"):
                given[_FLAGS[flag]].append(words.popleft())
        elif word not in _SWITCHES and _LIKE_HADOOPS.fullmatch(word):
            close = difflib.get_close_matches(word, _FLAGS, 1, 0.85)
            advice = f"Did you mean {close[0]}?" if close else "See `mrjobs stream --help`."
            raise UserError(f"{word} is not supported. {advice}")
        else:
            rest.append(_SWITCHES.get(word, word))
    return given, [*rest, *words]


def _setting_arguments(given: dict[str, list[str]]) -> list[str]:
    for flag, wanted in _FORMATS.items():
        if others := [value for value in given[flag] if value.rpartition(".")[2] != wanted]:
            raise UserError(f"-{flag} {others[0]} is not supported. Commands get and give lines.")
    settings = {}
    for name, has_value, value in (setting.partition("=") for setting in given["jobconf"]):
        if not has_value:
            raise UserError(f"-D {name} has no value. Write -D NAME=VALUE.")
        name = name.strip().replace("mapred.reduce.tasks", REDUCES)
        settings[key_fields.NAMES.get(name, name)] = value
    settings |= {name: value for flag, name in _AS_SETTINGS.items() for value in given[flag]}
    key_fields.KeyFields(settings)  # a bad one fails now, not in a task
    arguments = []
    for name, value in settings.items():
        if name in key_fields.NAMES:
            arguments.append(f"--key-setting={name}={value}")
        elif name == REDUCES:
            arguments.append("--map-only" if value.strip() == "0" else f"--reducers={value}")
        elif name == "stream.non.zero.exit.is.failure":
            arguments += ["--any-status"] * (value.lower() == "false")
        elif not _UNSUPPORTED.match(name) or name.endswith("map.output.compress"):
            arguments.append(f"--jobconf={name}={value}")
        elif value not in _DEFAULTS:
            raise UserError(f"-D {name} is not supported. Leave it out, or do it in a command.")
    return arguments


def _runnable(stage: str, command: str, shipped: "_Shipment") -> str:
    """The command as a task must give it, once the files that it names are in its folder."""
    try:
        program, *words = _words_of(command)
    except ValueError:
        raise UserError(f"cannot read the {stage} `{command}`. Check its quotes.") from None
    if _JAVA.fullmatch(command) and not os.path.exists(command):
        raise UserError(f"the {stage} {command} is a Java class. Give a program in its place.")
    for word in re.sub(r"""'[^']*'|"[^"]*\"""", "_", command).split():
        if _SHELL_WORDS.fullmatch(word):
            wrapped = shlex.quote(f"bash -o pipefail -c {shlex.quote(command)}")
            raise UserError(f"a command has no shell to read its {word}. Write --{stage} {wrapped}")
    is_interpreter = _INTERPRETER.fullmatch(os.path.basename(program))
    if is_interpreter and not words:
        raise UserError(f"put the whole command in quotes, as in --{stage} '{program} SCRIPT'.")
    shipped.require_script(words[0] if is_interpreter and words else program, stage)
    if is_interpreter or _is_installed(program):
        if "/" in program and not shipped.brings(program):
            program = os.path.abspath(program)
    elif (name := shipped.in_place_of(program)) in shipped.paths:
        program = f"./{name}"
    if words[:1] == ["-c"] or words[:3] == ["-o", "pipefail", "-c"]:  # a shell's script
        words = [_PATH.sub(lambda path: shipped.in_a_script(path[0]), word) for word in words]
    return shlex.join([program, *map(shipped.in_place_of, words)])


def _words_of(command: str) -> list[str]:
    """Split at spaces outside quotes. As on Hadoop, a backslash is an ordinary character."""
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split, lexer.escape, lexer.commenters = True, "", ""
    return list(lexer)


def _is_installed(program: str) -> bool:
    found = shutil.which(os.path.basename(program))
    return os.path.isabs(program) and os.path.realpath(found or "") == os.path.realpath(program)


class _Shipment:
    """The files for the tasks' working folder."""

    def __init__(self, given: dict[str, list[str]], is_complete: bool) -> None:
        self.paths: dict[str, str] = {}  # by their names there
        self.links: set[str] = set()  # paths in subfolders, at which tasks put those files too
        self._is_complete = is_complete  # no archive or setup command adds to them
        self._given: set[str] = set()
        for path, _, name in _named(given["archives"]):
            self._given.add(name or os.path.basename(path))
        for path, _, name in [*_named(given["files"]), *(f.partition("#") for f in given["file"])]:
            if "://" not in path and not os.path.exists(path):
                raise UserError(f"{path} does not exist. Check -file and --files.")
            self._given.add(self.add(path, name))

    def brings(self, path: str) -> bool:
        """Whether the path is, or lies in, a file, folder or archive that the user has named."""
        return os.path.normpath(path).split("/")[0] in self._given

    def add(self, path: str, name: str = "") -> str:
        path = path if "://" in path else os.path.abspath(path)
        name = name or os.path.basename(path)
        if self.paths.setdefault(name, path) != path:
            raise UserError(f"{self.paths[name]} and {path} would share a name. Rename one.")
        if path.endswith(".py") and "://" not in path:
            script = Path(path).resolve()
            for module in JobCode(script.parent, script, "").files(with_loaded=False) - {script}:
                top = module.relative_to(script.parent).parts[0]
                self.paths.setdefault(top, str(script.parent / top))
        return name

    def require_script(self, word: str, stage: str) -> None:
        is_there = os.path.exists(word) or os.path.normpath(word).split("/")[0] in self.paths
        if self._is_complete and _SCRIPT.fullmatch(word) and not (is_there or shutil.which(word)):
            raise UserError(f"{word} does not exist. Check --{stage}.")

    def in_place_of(self, word: str) -> str:
        """Ship the file that a command's word names, if any, and give the word that tasks need."""
        option, equals, path = word.partition("=") if word.startswith("-") else ("", "", word)
        if self.brings(path) or not os.path.isfile(path):
            return word
        name = self.add(path)
        if _leaves_the_folder(path):
            return option + equals + name
        if os.path.dirname(os.path.normpath(path)):
            self.links.add(os.path.normpath(path))
        return word  # it may be meant as text

    def in_a_script(self, word: str) -> str:
        """`in_place_of` for a shell script, where nodes are taken to have /bin/sort and such."""
        is_ours = not _leaves_the_folder(word) or _SCRIPT.fullmatch(os.path.basename(word))
        return self.in_place_of(word) if is_ours else word


def _named(lists: list[str]) -> list[tuple[str, str, str]]:
    return [item.partition("#") for listed in lists for item in listed.split(",")]


def _leaves_the_folder(path: str) -> bool:
    return os.path.isabs(path) or ".." in path.split("/")
