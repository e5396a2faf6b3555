"""Test a job on input held in memory, through its real protocols and a real sort."""

from mrjobs.kit.failures import JobFailed
from mrjobs.testing.check import ClusterDifference, check_job
from mrjobs.testing.harness import Result, run_job, run_stage

__all__ = ["ClusterDifference", "JobFailed", "Result", "check_job", "run_job", "run_stage"]
