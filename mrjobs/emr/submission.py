"""A job's steps on EMR, from the request that starts them until none can be running."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta

from mrjobs.emr import clusters, steps
from mrjobs.emr.clusters import Cluster
from mrjobs.emr.placement import Placement
from mrjobs.emr.settings import Json
from mrjobs.emr.steps import Step
from mrjobs.errors import UserError
from mrjobs.storage import aws
from mrjobs.storage.account import Account, wait_for

log = logging.getLogger(__name__)


class Submission:
    """Starts, follows and stops a job's steps. `launch` requests its own cluster, or is empty."""

    def __init__(
        self, account: Account, placement: Placement, launch: Json, requests: list[Json]
    ) -> None:
        self._account, self._placement = account, placement
        self._launch, self._requests = launch, requests
        self.cluster_id: str = placement.shared.id if placement.shared else ""
        self.may_be_running = False  # From just before we ask for work until it has all ended.
        self._step_ids: list[str] = []
        self._step_seconds = 0
        for request in requests:
            steps.check(account, request)

    def start(self) -> None:
        self.may_be_running = True
        if shared := self._placement.shared:
            # A cluster that runs several steps at once would start ours before their input exists.
            in_turn = shared.details.get("StepConcurrencyLevel", 1) == 1
            self._step_ids = steps.submit(shared, self._requests if in_turn else self._requests[:1])
            log.info("Running on the cluster %s", self.cluster_id)
            return
        log.info("Starting %s", self._placement.quote)
        # With its steps in the same request, the cluster needs nothing more from us to end.
        answer = self._account.client("emr").run_job_flow(**self._launch, Steps=self._requests)
        self.cluster_id = answer["JobFlowId"]
        log.info("Started the cluster %s, which ends with the job", self.cluster_id)
        self._step_ids = wait_for(self._listed_steps, "the list of steps")

    def follow(self) -> Iterator[Step]:
        """Each step as it ends, in any way."""
        cluster = wait_for(self._cluster, "the cluster")
        for index, request in enumerate(self._requests):
            if index == len(self._step_ids):
                self._step_ids += steps.submit(cluster, [request])
            step = steps.wait(cluster, self._step_ids[index])
            self._step_seconds += step.seconds or 0
            if index == len(self._requests) - 1 and step.state == "COMPLETED":
                self.may_be_running = False
            yield step

    def stop(self) -> None:
        """Work is found by its name too, in case Ctrl-C came between a request and its answer."""
        if not self.may_be_running:
            return
        try:
            with aws.explained("stop the job"):
                if shared := self._placement.shared:
                    if cancelled := steps.cancel(shared, [each["Name"] for each in self._requests]):
                        log.warning("Cancelled %s. The cluster runs on", ", ".join(cancelled))
                else:
                    own = clusters.find(self._account, self.cluster_id or self._launch["Name"])
                    if own and own.is_alive:
                        own.end()
                        log.warning("Ended the cluster %s", own.id)
            self.may_be_running = False
        except UserError as error:
            log.warning("%s If it began, it runs to its end; see `mrjobs emr status`.", error)

    def bill(self) -> list[str]:
        """The time billed, in a sentence, if AWS tells it."""
        with suppress(UserError), aws.explained("read the time billed"):
            seconds, which = self._cluster().seconds or 0, f"The cluster {self.cluster_id}"
            billed = timedelta(seconds=seconds)
            if not self._placement.quote:
                took = f"The steps took {timedelta(seconds=self._step_seconds)}."
                return [f"{took} {which} has been billed for {billed}, and runs on."]
            cost = self._placement.quote.cost(seconds)
            price = f": {cost} for its nodes" if cost else ""
            return [f"{which} was billed for about {billed}{price}."]
        return []

    def _cluster(self) -> Cluster:
        return clusters.describe(self._account, self.cluster_id)

    def _listed_steps(self) -> list[str] | None:
        listed = {step.name: step.id for step in steps.newest_first(self._cluster())}
        found = [listed[r["Name"]] for r in self._requests if r["Name"] in listed]
        return found if len(found) == len(self._requests) else None
