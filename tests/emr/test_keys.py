import stat

import pytest

from tests.emr.harness.fixtures import inventory


@pytest.fixture
def key_file(emr, tmp_path):
    return tmp_path / "home/.ssh/mrjobs-123456789012-us-east-1.pem"


def test_the_private_key_is_saved_for_its_owner_alone_and_not_shown(mrjobs, key_file):
    done = mrjobs("emr", "create-key")
    assert done.status == 0
    assert stat.S_IMODE(key_file.stat().st_mode) == 0o600
    assert "PRIVATE KEY" in key_file.read_text()
    assert key_file.read_text().splitlines()[1] not in done.out + done.err
    assert str(key_file) in done.err


def test_an_existing_file_is_kept_and_no_pair_is_made(mrjobs, emr, cloud, tmp_path):
    (tmp_path / "key").write_text("mine")
    done = mrjobs("emr", "create-key", "--key-file", tmp_path / "key")
    assert done.status == 1 and "already exists" in done.err
    assert (tmp_path / "key").read_text() == "mine"
    assert "mrjobs" not in inventory(cloud)


def test_a_second_create_keeps_the_first_key(mrjobs, key_file):
    mrjobs("emr", "create-key")
    first = key_file.read_text()
    assert "delete-key" in mrjobs("emr", "create-key").err
    assert key_file.read_text() == first


def test_a_refused_request_leaves_no_file(mrjobs, cloud, key_file):
    cloud.fail("ec2:CreateKeyPair", "UnauthorizedOperation", 1)
    done = mrjobs("emr", "create-key")
    assert done.status == 1 and "permission to call CreateKeyPair" in done.err
    assert not key_file.exists()


def test_delete_removes_both_halves_of_this_region_only(mrjobs, cloud, key_file):
    mrjobs("emr", "create-key")
    mrjobs("emr", "--region", "eu-west-1", "create-key")
    assert mrjobs("emr", "delete-key").status == 0
    assert [p.name for p in key_file.parent.iterdir()] == ["mrjobs-123456789012-eu-west-1.pem"]
    assert "mrjobs" not in inventory(cloud)
    assert mrjobs("emr", "delete-key").status == 0


def test_a_key_that_is_in_use_or_not_ours_stays(mrjobs, cloud, key_file):
    cloud.client("ec2").create_key_pair(KeyName="theirs")
    assert "not made by mrjobs" in mrjobs("emr", "delete-key", "--name", "theirs").err
    mrjobs("emr", "create-key")
    mrjobs("emr", "deploy")
    assert "uses this key" in mrjobs("emr", "delete-key").err
    assert len(cloud.client("ec2").describe_key_pairs()["KeyPairs"]) == 2 and key_file.exists()
