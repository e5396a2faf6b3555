"""The `set name=value` lines of a script, and which of them it may hold."""

import re
from collections.abc import Mapping

from mrjobs.sql.hive.refusals import Unsupported

Settings = Mapping[str, str]

_HONOURED = r"""(?x)
    hive\.(cli\.print\.header|resultset\.use\.unique\.column\.names|exec\.compress\.output
        |groupby\.(orderby\.)?position\.alias)
    | dynamodb\.throughput\.(read|write)\.percent
    | (mapreduce\.input\.fileinputformat|mapred)\.input\.dir\.recursive"""
# These say how a cluster should do the work, or what it should reject, and change no answer.
_TUNING = r"""(?x)
    hive\.(execution\.(engine|mode)
        |(auto|cbo|compute|fetch|map|mapjoin|merge|optimize|stats|tez|vectorized|llap|spark|prewarm
            |strict\.checks|enforce|skewjoin|smbjoin|join|limit\.(optimize|pushdown|row)|ppd|txn
            |compactor|explain|log|server2|query|hashtable|multigroupby|convert\.join|msck\.repair)\..*
        |exec\.(parallel|reducers|dynamic|max|mode|compress\.intermediate|orc|scratchdir|stagingdir).*
        |groupby\.(skewindata|mapaggr\..*)|mapred\.(supports\.subdirectories|mode|reduce\..*)
        |cli\.(print\.current\.db|prompt)|support\.concurrency|input\.format|intermediate\..*
        |(exec\.)?compress\.intermediate.*)
    | mapred\.((map|reduce|job|child|task|compress|max\.split|min\.split|output\.compress).*)
    | mapreduce\.((job|map|reduce|task)\..*|input\.fileinputformat\.(split|list-status)\..*
        |output\.fileoutputformat\.compress.*|framework\.name|fileoutputcommitter\..*)
    | io\.(sort|seqfile|compression)\..* | fs\.s3[an]?\.(multipart|connection|maxConn|maxRetr).*
    | dynamodb\.(retry\.duration|max\.map\.tasks)"""
# With these values, Hive does what is done here anyway.
_AS_HERE = (
    r"hive\.(orderby\.position\.alias|variable\.substitute)=true|hive\.cli\.errors\.ignore=false"
    r"|hive\.support\.quoted\.identifiers=column|hive\.default\.fileformat=textfile"
    r"|hive\.local\.time\.zone=utc"
)
_RESERVED = (
    r"(hive|mapred|mapreduce|dynamodb|fs|io|textinputformat|serialization|parquet\.column)\.|.*:"
)


def check_setting(name: str, value: str) -> None:
    """A name of the user's own is allowed, for use as ${hiveconf:name}."""
    is_known = re.fullmatch(_HONOURED, name) or re.fullmatch(_TUNING, name)
    changes_nothing = re.fullmatch(_AS_HERE, f"{name}={value.lower()}")
    if re.match(_RESERVED, name) and not (is_known or changes_nothing):
        raise Unsupported(f"the setting {name}")


def is_on(settings: Settings, *names: str) -> bool:
    """Whether any of these settings is true."""
    return any(settings.get(name, "").lower() == "true" for name in names)


def is_off(settings: Settings, name: str) -> bool:
    """Whether a setting that is true by default has been made false."""
    return settings.get(name, "").lower() == "false"
