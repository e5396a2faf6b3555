import pytest

from tests.emr.harness import fixtures


@pytest.fixture(scope="package")
def cloud():
    yield from fixtures.start_cloud()


@pytest.fixture
def emr(cloud, tmp_path, monkeypatch):
    """An empty account whose EMR runs steps."""
    yield from fixtures.start_emr(cloud, tmp_path, monkeypatch)


@pytest.fixture
def mrjobs(capfd, monkeypatch):
    return fixtures.command_line(capfd, monkeypatch)


@pytest.fixture
def deployed(emr, mrjobs):
    """The cluster of a fresh `mrjobs emr deploy`."""
    done = mrjobs("emr", "deploy")
    assert done.status == 0, done.err
    (cluster,) = emr.clusters()
    fixtures.until(lambda: cluster.state == "WAITING")
    return cluster
