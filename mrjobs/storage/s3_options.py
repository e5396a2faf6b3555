"""The AWS CLI's options for public, requester-pays and encrypted buckets."""

from collections.abc import Callable, Iterable
from typing import Any

from mrjobs.storage.locations import is_uri

OPTIONS: dict[str, dict[str, Any]] = {
    "--no-sign-request": {
        "action": "store_true",
        "help": "reach S3 without credentials, for public data",
    },
    "--request-payer": {
        "choices": ["requester"],
        "help": "agree to pay for reading a requester-pays bucket",
    },
    "--sse": {
        "choices": ["AES256", "aws:kms"],
        "help": "how S3 is to encrypt the output (default: as its bucket says)",
    },
    "--sse-kms-key-id": {"metavar": "KEY", "help": "the KMS key for the output on S3"},
}
NAMES = [flag[2:].replace("-", "_") for flag in OPTIONS]

_current: dict[str, Any] = dict.fromkeys(NAMES)
_encrypted_places: tuple[str, ...] = ()


def add_options(add_argument: Callable[..., object]) -> None:
    """Offer the options on a command line."""
    for flag, settings in OPTIONS.items():
        add_argument(flag, **settings)


def use(given: object) -> None:
    """Apply parsed options to every later S3 request of this process."""
    _current.update({name: getattr(given, name) for name in NAMES})


def encrypt_below(outputs: Iterable[str]) -> None:
    """Apply `--sse` only below these outputs: nodes may lack the key to read temporary files."""
    global _encrypted_places
    uris = filter(is_uri, outputs)
    _encrypted_places = tuple(uri.partition("://")[2].rstrip("/") for uri in uris)


def attach(client: Any) -> None:
    """Make a boto3 client for S3 follow the options that are in use."""
    client.meta.events.register("before-parameter-build.s3", _add_parameters)
    client.meta.events.register_first("choose-signer.s3", _choose_signer)


def _add_parameters(params: dict[str, Any], model: Any, **_: Any) -> None:
    wanted = {"RequestPayer": _current["request_payer"]}
    if f"{params.get('Bucket')}/{params.get('Key')}".startswith(_encrypted_places):
        key = wanted["SSEKMSKeyId"] = _current["sse_kms_key_id"]
        wanted["ServerSideEncryption"] = _current["sse"] or (key and "aws:kms")
    accepted = model.input_shape.members if model.input_shape else ()
    params.update({name: value for name, value in wanted.items() if value and name in accepted})


def _choose_signer(**_: Any) -> Any:
    from botocore import UNSIGNED

    return UNSIGNED if _current["no_sign_request"] else None
