"""How a runner tells a stage to take part in the shuffle of pairs, with no lines between."""

import json
import os
from typing import NamedTuple

_VARIABLE = "MRJOBS_SHUFFLE"


class Orders(NamedTuple):
    """What the runner tells a stage. It travels in the environment."""

    reads_partition: bool = False  # standard input holds a Partition, not lines
    spill_file: str = ""  # where the pairs go, with `lines_file` as standard output
    reducers: int = 1

    @property
    def lines_file(self) -> str:
        return f"{self.spill_file}.lines"

    def as_environment(self) -> dict[str, str]:
        return {_VARIABLE: json.dumps(self)}

    @classmethod
    def received(cls) -> "Orders":
        """The orders of this stage. No process that it starts inherits them."""
        return cls(*json.loads(os.environ.pop(_VARIABLE, "[]")))


PLAIN_LINES = Orders()
