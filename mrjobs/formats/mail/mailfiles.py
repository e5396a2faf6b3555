"""Finds the messages in a file. A file is one message, unless its format says otherwise."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain

from mrjobs.formats.mail import headers, journal, message_csv, separators
from mrjobs.formats.mail.headers import EMPTY_LINE, common_headers, header_block
from mrjobs.formats.mail.message import Message
from mrjobs.formats.mail.outlook import files as outlook
from mrjobs.formats.mail.separators import Span
from mrjobs.inputs.decoding import BOM, newlines
from mrjobs.inputs.source import HEAD_SIZE, MAX_RECORD_SIZE, Source
from mrjobs.inputs.tally import LOOK_JOINED

Separators = Callable[[bytes], Iterable[Span]]

ONE_MESSAGE_START = re.compile(
    rb"(?:Message-I[Dd]|Received|Return-Path|Delivered-To|MIME-Version): "
)
# Above the first message: a title, or a digest's list of topics and its rule.
_TITLES = (
    re.compile(rb"\s*+(?:[^\n]{1,200}\n){1,3}?\s*\n"),
    re.compile(rb"(?s:.*?)\n[-=]{30,}[ \t]*\n\s*(?=%b)" % headers.NAME),
)
_ADDRESSED_SENDER = re.compile(rb"^from[ \t]*:[^@\n]*+(?:\n[ \t][^@\n]*+)*+@", re.I | re.M)
_OPENING_QUOTE = re.compile(rb'(?:^|[,;\t|\n])"')
_ANY_HEADER = re.compile(rb"\s*[A-Za-z][\w-]*:")
_ESCAPED_FROM = re.compile(rb"\n>(?=>*From )")
_NAMED_AS_ONE = re.compile(r"\.emlx?(?:\.(?:gz|bz2|xz|zst))?\Z", re.IGNORECASE)
_EMLX_LENGTH = re.compile(rb"(\d{1,12}) *\n")  # Apple Mail's first line
_ONCE_IN_A_MESSAGE = (*separators.STAMPS, b"From:")


def add_options(add: Callable[..., object]) -> None:
    add(
        "--joined",
        choices=["yes", "no"],
        help="whether a mail file that is no mbox may hold several messages, as `cat` joins them",
    )


def messages_in(source: Source, bodies: bool = False) -> Iterator[Message] | None:
    """The messages in this task's part of a file, or None if the file is not mail.

    `source.line` is where the message in hand begins, or 0 if it is the whole file.
    """
    data = source.first_bytes
    if ONE_MESSAGE_START.match(data) and source.context.encoding == "utf-8":
        if source.is_first and lone_headers(data):
            return iter([Message(data, source.name, bodies)])
        return _unmarked(source, bodies)
    if outlook.is_outlook(source):
        return outlook.messages_in(source, bodies)
    found = _in_text(source, bodies)
    if found is None and _is_in_takeout(source):
        if source.is_first:
            source.tally.passed_over("part of Google Takeout, but not mail", source.name)
        return iter(())
    return found


def _in_text(source: Source, bodies: bool) -> Iterator[Message] | None:
    head = newlines(source.head)
    if _is_mbox(head):
        return _in_an_mbox(source, bodies)
    if row := message_csv.header_row(head):
        return (_message(raw, source, bodies) for raw in message_csv.cells(source, row))
    if _quotes_headers_in_a_cell(head):
        return None
    if common_headers(head) >= 2:
        return _unmarked(source, bodies)
    ends = (above.end() for pattern in _TITLES if (above := pattern.match(head)))
    title = next((end for end in ends if common_headers(head[end:]) >= 3), 0)
    return _unmarked(source, bodies, head.count(b"\n", 0, title)) if title else None


def lone_headers(data: bytes) -> bytes | None:
    """The headers of a small file that plainly holds just one message, or else None."""
    end = len(data) < HEAD_SIZE and ONE_MESSAGE_START.match(data) and EMPTY_LINE.search(data)
    if not end:
        return None
    block = data[: end.start() + 1]
    for mark in _ONCE_IN_A_MESSAGE:
        if (at := block.find(mark)) >= 0:
            is_plain = mark != b"From:" or not journal.is_report(block)
            return block if is_plain and data.find(mark, at + 1) < 0 else None
    return None


def may_be_a_title(source: Source) -> bool:
    """Whether a file that starts like mail may be a table with "From:" and "Date:" above it."""
    if ONE_MESSAGE_START.match(source.head) or not source.is_text or _is_in_takeout(source):
        return False
    head = newlines(source.head)
    is_many = _is_mbox(head) or message_csv.header_row(head)
    return not is_many and not _ADDRESSED_SENDER.search(header_block(head))


def _is_in_takeout(source: Source) -> bool:
    return not source.named and "/Takeout/" in f"/{source.name}"


def _is_mbox(head: bytes) -> bool:
    head = head.lstrip()
    return head.startswith(separators.MMDF) or separators.begins_an_mbox(head)


def _quotes_headers_in_a_cell(head: bytes) -> bool:
    """Whether it is a table, with a forwarded message in a column of bodies."""
    first = headers.COMMON.search(b"\n" + head)
    before = head[: first.start()] if first else b""
    is_open = before.count(b'"') % 2 == 1 and _OPENING_QUOTE.search(before) is not None
    return is_open and not _ANY_HEADER.match(head)


def _in_an_mbox(source: Source, bodies: bool) -> Iterator[Message]:
    head = source.head.lstrip()
    if head.startswith(separators.MMDF):
        texts = _paragraphs(source) if source.is_first else iter(())
        for raw in _cut(source, texts, separators.mmdf_marks, bodies):
            yield _message(raw, source, bodies)
        return
    envelopes = separators.Envelopes(head if _keeps_line_ends(source) else newlines(head))
    for raw in _cut(source, _paragraphs(source, separators.BORDER), envelopes, bodies):
        if bodies:  # an mbox adds a > to lines that look like envelopes, and an empty last line
            raw = _ESCAPED_FROM.sub(b"\n", raw) if b">From " in raw else raw
            if raw.endswith((b"\n\n", b"\n\r\n")):
                raw = raw[:-1].removesuffix(b"\r")
        yield _message(raw, source, bodies)


def _unmarked(source: Source, bodies: bool, title_lines: int = 0) -> Iterator[Message]:
    """The messages of a file without envelopes: one, unless it is Enron's export or --joined."""
    if not source.is_first:
        return
    texts = _paragraphs(source)
    first = next(texts).split(b"\n", title_lines)[-1].lstrip() or next(texts, b"")
    block, joined = header_block(first), getattr(source.context.options, "joined", None)
    texts = chain([first], texts)
    find: Separators | None = None
    if length := _EMLX_LENGTH.match(first):  # a list of properties follows the message
        whole = b"".join(texts)
        texts = iter([whole[length.end() :][: int(length[1])]])
    elif stamp := next((stamp for stamp in separators.STAMPS if stamp in block), None):
        find = partial(separators.stamped_blocks, block, stamp)
    elif joined == "yes":
        find = separators.HeaderBlocks(block, only_delivered=True)
    elif joined is None and not _NAMED_AS_ONE.search(source.name):
        texts = _noting_if_joined(source, texts, separators.HeaderBlocks(block))
    elif not bodies and not journal.is_report(block):
        texts = iter([first])
    for raw in _cut(source, texts, find, bodies, title_lines + 1):
        yield _message(raw, source, bodies)


def _noting_if_joined(source: Source, texts: Iterator[bytes], find: Separators) -> Iterator[bytes]:
    """Passes the text on, and counts the file if its body holds another block of headers."""
    for text in texts:
        yield text
        if any(find(text)):
            source.tally.counters[LOOK_JOINED] += 1
            yield from texts


def _cut(
    source: Source, texts: Iterator[bytes], find: Separators | None, bodies: bool, line: int = 1
) -> Iterator[bytes]:
    """What lies between separators. Without `bodies`, a long message may lose its end."""
    held: list[bytes] = []
    source.line, is_alone = line, True
    for text in texts:
        at = counted = 0
        for start, end in find(text) if find else ():
            raw = b"".join([*held, text[at:start]]).removesuffix(BOM)
            if raw and not raw.isspace():
                yield raw
            is_alone = is_alone and not raw and start == end
            line += text.count(b"\n", counted, start)
            source.line, held, at, counted = line, [], end, start
        line += text.count(b"\n", counted)
        if bodies or not held or held[0].isspace() or journal.is_report(held[0]):
            held += [text[at:]] if at < len(text) else []
    if (raw := b"".join(held)) and not raw.isspace():
        source.line = 0 if is_alone else source.line
        yield raw


def _message(raw: bytes, source: Source, bodies: bool) -> Message:
    message = Message(raw, source.name, bodies)
    if len(message.block) > MAX_RECORD_SIZE:
        raise source.too_long("a header block")
    return message


def _keeps_line_ends(source: Source) -> bool:
    """Mail is passed on byte for byte, unless it has another encoding or a lone CR ends lines."""
    return source.context.encoding == "utf-8" and b"\n" in source.first_bytes


def _paragraphs(source: Source, border: re.Pattern[bytes] | None = None) -> Iterator[bytes]:
    """This task's text, cut only after empty lines, so that no block of headers is cut in two."""
    chunks = source.chunks(border, text=not _keeps_line_ends(source))
    held = next(chunks, b"").removeprefix(BOM)
    for chunk in chunks:
        last = held.rfind(b"\n\n")
        last = max(last, held.rfind(b"\n\r\n", last + 1))
        if last >= 0 or len(held) > MAX_RECORD_SIZE:  # which is too long for headers
            cut = held.index(b"\n", last + 1) + 1 if last >= 0 else len(held)
            yield held[:cut]
            held = held[cut:]
        held += chunk
    yield held
