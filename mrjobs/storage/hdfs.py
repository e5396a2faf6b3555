"""hdfs:// locations.

The `hadoop` command does the work, because it knows the cluster's fail-over, TLS and Kerberos
settings. It starts a JVM for each call and cannot seek, so files are listed and read through
WebHDFS where the name node allows that.
"""

import functools
import getpass
import json
import os
import posixpath
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode
from xml.etree import ElementTree

import urllib3

from mrjobs.errors import UserError
from mrjobs.storage import web
from mrjobs.storage.local import link_or_copy
from mrjobs.storage.locations import is_uri
from mrjobs.storage.remote import Download
from mrjobs.storage.store import File, Store

HADOOP_BIN = "MRJOBS_HADOOP_BIN"  # the variable that carries --hadoop-bin

_PATTERN_CHARACTER = re.compile(r"[\\*?\[\]{}]")
_LISTED = re.compile(r"([-d])\S{9,10} +\S+ .*? (\d+) \d{4}-\d\d-\d\d \d\d:\d\d (.+)", re.DOTALL)
_NAMED_AT_ONCE = 500
_PRIVATE = ["-D", "fs.permissions.umask-mode=077"]
_MISSING = "No such file or directory"
_WEB_TIMEOUT = urllib3.Timeout(connect=3, read=120)


def hadoop_command() -> list[str]:
    if chosen := os.environ.get(HADOOP_BIN):
        command = shlex.split(chosen)
        if not shutil.which(command[0]):
            raise UserError(f"there is no command {command[0]}. Check --hadoop-bin.")
        return command
    homes = [os.environ.get(f"HADOOP_{name}") for name in ("HOME", "PREFIX", "COMMON_HOME")]
    folders = [f"{home}/bin" for home in homes if home] + os.get_exec_path()
    if found := shutil.which("hadoop", path=os.pathsep.join(folders)):
        return [found]
    raise UserError("there is no `hadoop` command here. Set HADOOP_HOME, or put it on PATH.")


def java_environment() -> dict[str, str]:
    # In another locale, Java turns the non-ASCII letters of a path into question marks.
    environment = os.environ | {"LC_ALL": "C.UTF-8"}
    if "CONTAINER_ID" in environment:  # a task may run as YARN's own user
        environment.setdefault("HADOOP_USER_NAME", getpass.getuser())
    return environment


def qualified(uri: str) -> str:
    """The location in its full spelling, `hdfs://NAMENODE/PATH`, so that two can be compared."""
    authority, path = _split(uri)
    return f"hdfs://{authority}{path}"


def path_of(uri: str) -> str:
    return _split(uri)[1]


def literal(uri: str) -> str:
    """The location as Hadoop must be given it, so as not to take it for a pattern."""
    return _PATTERN_CHARACTER.sub(r"\\\g<0>", uri)


def is_pattern(uri: str) -> bool:
    return _PATTERN_CHARACTER.search(uri) is not None


def fs(doing: str, *arguments: str) -> str:
    """Runs `hadoop fs`, and gives its output. `doing` completes "could not ..."."""
    done = subprocess.run(
        [*hadoop_command(), "fs", *arguments],
        env=java_environment(),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        process_group=0,  # Ctrl-C is for the caller to act on
    )
    if done.returncode:
        raise _failure(doing, done.stderr)
    return done.stdout.decode(errors="replace")


def put(doing: str, path: str, uri: str, *flags: str, private: bool = False) -> None:
    """Copies a local file or folder, following links, to a place that does not exist yet."""
    settings = _PRIVATE if private else []
    fs(doing, *settings, "-put", *flags, Path(path).absolute().as_uri(), uri)


def put_folder(
    doing: str, files: Mapping[str, File | None], uri: str, private: bool = False
) -> None:
    """Make a folder of these files in one call, as each takes seconds. None is an empty file."""
    with tempfile.TemporaryDirectory() as links:
        for name, file in files.items():
            os.makedirs(os.path.dirname(path := f"{links}/{name}"), exist_ok=True)
            if file:
                link_or_copy(file, path)
            else:
                Path(path).touch()
        put(doing, links, uri, private=private)


def move(doing: str, uris: list[str], folder: str) -> None:
    """Move files or folders into a folder that exists."""
    for some in _in_batches(uris):
        fs(doing, "-mv", *some, literal(folder))


def entries(pattern: str, *flags: str) -> list[File] | None:
    """What `hadoop fs -ls` lists, or None if there is no such path. A folder ends in "/"."""
    try:
        if not is_pattern(pattern):
            with suppress(ConnectionError):
                return list(_entries_by_web(qualified(pattern), flags))
        listing = fs(f"list {pattern}", "-ls", *flags, pattern)
    except FileNotFoundError:
        return None
    except UserError as error:
        if _MISSING in str(error):
            return None
        raise
    found = []
    for line in listing.split("\n"):
        if match := _LISTED.fullmatch(line):
            found.append(
                File(qualified(match[3]) + ("/" if match[1] == "d" else ""), int(match[2]))
            )
        elif line and found and not re.fullmatch(r"Found \d+ items", line):
            raise UserError(f"the name of {found[-1].location}... holds a line break. Rename it.")
    return found


def _entries_by_web(uri: str, flags: tuple[str, ...]) -> Iterator[File]:
    answer = ask("GET", uri, op="GETFILESTATUS" if "-d" in flags else "LISTSTATUS")
    for status in [answer["FileStatus"]] if "-d" in flags else answer["FileStatuses"]["FileStatus"]:
        found = qualified(f"{uri}/{status['pathSuffix']}")
        is_folder = status["type"] == "DIRECTORY"
        yield File(f"{found}/" if is_folder else found, status["length"])
        if is_folder and "-R" in flags:
            yield from _entries_by_web(found, flags)


def ask(method: str, uri: str, **query: object) -> Any:
    """Send a WebHDFS request, and give its JSON. On ConnectionError, fall back to `fs`."""
    with suppress(urllib3.exceptions.HTTPError, ValueError):
        return json.loads(_web_response(method, uri, **query).data or "{}")
    raise ConnectionError(uri)


def _web_response(method: str, uri: str, **query: object) -> urllib3.BaseHTTPResponse:
    """From the first name node that agrees. Others are standbys, or `fs` will say why not."""
    (authority, path), pool = _split(uri), web.pool(None, os.getpid())
    query["user.name"] = os.environ.get("HADOOP_USER_NAME") or getpass.getuser()
    for address in _web_addresses(authority):
        url = f"http://{address}/webhdfs/v1{quote(path)}?{urlencode(query)}"
        with suppress(urllib3.exceptions.HTTPError):
            response = pool.request(
                method, url, preload_content=False, retries=web.REDIRECTS_ONLY, timeout=_WEB_TIMEOUT
            )
            if response.status == 200:
                return response
            if b"FileNotFoundException" in response.data and response.status == 404:
                raise FileNotFoundError(uri)
    raise ConnectionError(uri)


class HdfsStore(Store):
    def canonical(self, location: str) -> str:
        return qualified(location)

    def find(self, location: str) -> list[File]:
        # A name that exists is never a pattern, so f[1].txt means that file.
        found = entries(literal(qualified(location)), "-R")
        if found is None and is_pattern(location):
            found = entries(qualified(location), "-R")
        return _files(found)

    def stat(self, location: str) -> File | None:
        return next(iter(_files(entries(literal(qualified(location)), "-d"))), None)

    def list(self, folder: str) -> list[File]:
        files = _files(entries(literal(uri := qualified(folder)), "-R"))
        return sorted(file for file in files if file.location != uri)

    def fetch(self, uri: str, offset: int) -> Download:
        try:
            response = _web_response("GET", uri, op="OPEN", offset=offset)
        except (ConnectionError, FileNotFoundError):
            return _fetch_by_command(uri)
        size = None if response.length_remaining is None else offset + response.length_remaining
        return Download(response.read, response.close, offset, size)

    def put(self, location: str, chunks: Iterable[bytes], size: int = 0) -> None:
        # Not through a pipe: Hadoop would take the end of a failed writer for the end of the file.
        with tempfile.NamedTemporaryFile() as whole:
            whole.writelines(chunks)
            whole.flush()
            self.copy(File(whole.name), location)

    def copy(self, file: File, location: str) -> None:
        if is_uri(file.location):
            return super().copy(file, location)
        _make_folder_for(location)
        put(f"write {location}", file.location, location, "-f")

    def fill(self, folder: str, files: dict[str, File]) -> None:
        is_within = (f.location.startswith("hdfs://") and f.name == n for n, f in files.items())
        if files and all(is_within):
            fs(f"write {folder}", *_PRIVATE, "-mkdir", "-p", folder)
            for patterns in _in_batches([file.location for file in files.values()]):
                fs(f"write {folder}", *_PRIVATE, "-cp", "-d", *patterns, literal(folder))
            return
        _make_folder_for(folder)
        put_folder(f"write {folder}", files, folder, private=True)

    def stamped(self, files: Iterable[File]) -> Iterable[File]:
        files = list(files)  # a listing gives only the minute
        batches = _in_batches([file.location for file in files])
        times = "".join(fs(f"list {some[0]}", "-stat", "%Y", *some) for some in batches).split()
        return [file._replace(stamp=int(time)) for file, time in zip(files, times, strict=True)]

    def delete_folder(self, folder: str) -> None:
        try:
            ask("DELETE", folder, op="DELETE", recursive="true")
        except (ConnectionError, FileNotFoundError):
            super().delete_folder(folder)

    def delete(self, locations: Iterable[str]) -> None:
        for patterns in _in_batches(list(locations)):
            fs(f"remove {patterns[0]}", "-rm", "-r", "-f", "-skipTrash", *patterns)


def _make_folder_for(location: str) -> None:
    with suppress(ConnectionError, FileNotFoundError):
        ask("GET", posixpath.dirname(location), op="GETFILESTATUS")
        return
    fs(f"write {location}", "-mkdir", "-p", posixpath.dirname(location))


def _in_batches(uris: list[str]) -> Iterator[list[str]]:
    """The locations as Hadoop takes them, as many at a time as a command line surely holds."""
    for at in range(0, len(uris), _NAMED_AT_ONCE):
        yield list(map(literal, uris[at : at + _NAMED_AT_ONCE]))


def _files(found: list[File] | None) -> list[File]:
    return [entry for entry in found or () if not entry.location.endswith("/")]


def _fetch_by_command(uri: str) -> Download:
    complaints = tempfile.TemporaryFile()  # noqa: SIM115 (closed with the download)
    process = subprocess.Popen(
        [*hadoop_command(), "fs", "-cat", literal(uri)],
        env=java_environment(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=complaints,
    )

    def read(size: int) -> bytes:
        assert process.stdout is not None
        data = process.stdout.read(size)
        if not data and process.wait():
            complaints.seek(0)
            raise _failure(f"read {uri}", complaints.read())
        return data

    def close() -> None:
        with process, complaints:
            process.kill()

    return Download(read, close, 0)


def _failure(doing: str, stderr: bytes) -> UserError:
    lines = stderr.decode(errors="replace").strip().splitlines() or ["no reason given"]
    # The shell reports as "ls: reason", among log lines and its usage text.
    reports = [match[1] for line in lines if (match := re.match(r"-?[a-z]\w+: (.*)", line))]
    reason = (reports or lines[-1:])[0].partition("; For more details")[0].rstrip(".")
    return UserError(f"could not {doing}: {reason}. Check the path, and that HDFS is up.")


def _split(uri: str) -> tuple[str, str]:
    # Not urlsplit: ?, # and % are ordinary characters in an HDFS path.
    authority, _, path = uri.partition("://")[2].partition("/")
    return authority or _default_authority(), posixpath.normpath("/" + path.lstrip("/"))


def _default_authority() -> str:
    match = re.match(r"hdfs://([^/$]*)(/|$)", site_settings().get("fs.defaultFS", ""))
    return match[1] if match else ""


def _web_addresses(authority: str) -> list[str]:
    """The WebHDFS addresses that this machine's Hadoop settings give for `authority`."""
    settings, key = site_settings(), "dfs.namenode.http-address"
    if settings.get("hadoop.security.authentication", "simple").lower() != "simple":
        return []
    of_service = [
        value for name, value in settings.items() if name.startswith(f"{key}.{authority}.")
    ]
    if of_service or not authority or authority != _default_authority():
        return of_service
    return [settings.get(key, "0.0.0.0:9870").replace("0.0.0.0", authority.partition(":")[0])]


def site_settings() -> dict[str, str]:
    """Hadoop's configuration on this machine."""
    home = os.environ.get("HADOOP_HOME")
    usual = f"{home}/etc/hadoop" if home else "/etc/hadoop/conf"
    folder = os.environ.get("HADOOP_CONF_DIR", usual)
    settings: dict[str, str] = {}
    for site in (f"{folder}/{name}-site.xml" for name in ("core", "hdfs", "mapred", "yarn")):
        if os.path.isfile(site):
            settings |= _properties(site, os.stat(site).st_mtime_ns)
    return settings


@functools.lru_cache(maxsize=8)
def _properties(site: str, modified: int) -> dict[str, str]:
    try:
        found = ElementTree.parse(site).iter("property")
    except ElementTree.ParseError as error:
        raise UserError(f"{site} is not valid XML ({error}). Put it right.") from None
    return {item.findtext("name", "").strip(): item.findtext("value", "").strip() for item in found}
