"""`-r inline`: every task in this process, one after another."""

from mrjob.inline import InlineMRJobRunner

from mrjobs.runners.local.machine import MachineRunner


class InlineRunner(MachineRunner, InlineMRJobRunner):
    def _parallel_tasks(self) -> int:
        return 1
