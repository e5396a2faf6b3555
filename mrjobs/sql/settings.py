"""Which `set name=value` lines a script may hold."""

import re

from mrjobs.sql.hive.values import Unsupported
from mrjobs.sql.tables.delimited import RECURSIVE

_HONOURED = re.compile(
    r"hive\.(cli\.print\.header|resultset\.use\.unique\.column\.names)"
    r"|dynamodb\.throughput\.(read|write)\.percent"
)
# These say how a cluster should do the work, and change no answer.
_TUNING = re.compile(
    r"""hive\.(execution\.engine|(auto|cbo|compute|fetch|map|mapjoin|merge|optimize|stats|tez
        |vectorized)\..*|exec\.(parallel|reducers|dynamic|max|mode|compress\.intermediate).*
        |groupby\.skewindata|mapred\.supports\.subdirectories|cli\.print\.current\.db)
    | (tez|yarn)\..* | mapred\.((map|reduce)\.tasks.*|(min|max)\.split\..*|job\..*|child\..*)
    | mapreduce\.((job|map|reduce|task)\..*|input\.fileinputformat\.split\..*)
    | dynamodb\.(retry\.duration|max\.map\.tasks)""",
    re.VERBOSE,
)
# With these values, Hive does what is done here anyway.
_AS_HERE = re.compile(
    r"hive\.(exec\.compress\.output=false|mapred\.mode=nonstrict|strict\.checks\.[\w.]+=false)"
)
_RESERVED = re.compile(
    r"(hive|mapred|mapreduce|dynamodb|fs|io|textinputformat|serialization)\.|.*:"
)


def check_setting(name: str, value: str) -> None:
    """A name of the user's own is allowed, for use as ${hiveconf:name}."""
    known = name in RECURSIVE or _HONOURED.fullmatch(name) or _TUNING.fullmatch(name)
    if _RESERVED.match(name) and not known and not _AS_HERE.fullmatch(f"{name}={value.lower()}"):
        raise Unsupported(f"the setting {name}")
