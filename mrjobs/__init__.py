"""MapReduce jobs that run fast on a laptop and unchanged on a cluster."""

__version__ = "0.1.0"
