"""Savings of time for the tests that call AWS's stand-ins or DuckDB in their own process."""

import functools
import gc
from contextlib import contextmanager

from botocore.loaders import create_loader

_shared_loader = functools.cache(create_loader)


def share_service_models(patch):
    """Reading the models anew for each client would take most of the tests' time."""
    patch.setattr("botocore.session.create_loader", _shared_loader)


@contextmanager
def frozen_heap():
    """Keeps the garbage collector off the millions of objects that moto and the models hold."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()
