"""Connecting to a Dask scheduler, with or without TLS."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from reinstate.errors import ReinstateError

# An address, a `TLSAddress`, or a Dask cluster or `Client`. Dask is optional, and has no types.
Scheduler: TypeAlias = Any

HOW_TO_GIVE_CERTIFICATES = (
    "Give --tls-ca-file, --tls-cert and --tls-key (in Python, a Dask Client that has `security`)."
)


@dataclass(frozen=True)
class TLSAddress:
    """A scheduler's address, with the PEM files that the commands' `--tls` options name.

    Attributes:
        ca_file: the certificate that the scheduler's must be signed with.
        cert, key: this client's certificate and private key. The key may be in the same file.
    """

    address: str
    ca_file: Path
    cert: Path
    key: Path | None = None


@contextmanager
def connect(scheduler: Scheduler) -> Iterator[Any]:
    """A Dask `Client`. It is closed afterwards, unless it is the caller's own."""
    distributed = _distributed()
    if isinstance(scheduler, distributed.Client):
        _require_running(scheduler.status, "Client")
        yield scheduler
        return
    if isinstance(scheduler, distributed.deploy.Cluster):
        _require_running(scheduler.status.name, "cluster")
        client = _client(scheduler.scheduler_address, scheduler.security)
    elif isinstance(scheduler, TLSAddress):
        client = _client(scheduler.address, _security(scheduler))
    elif isinstance(scheduler, str):
        # Dask's own configuration may name certificates.
        client = _client(scheduler, distributed.Security())
    else:
        raise ReinstateError(
            f"scheduler takes an address, a Dask cluster or a Dask Client, not {scheduler!r}."
        )
    with client:
        yield client


def _distributed() -> Any:
    """The module `distributed`, or an error that says how to install it."""
    try:
        import distributed
    except ImportError:
        raise ReinstateError(
            "A scheduler needs Dask. Install reinstate with its 'cluster' extra."
        ) from None
    return distributed


def _require_running(status: str, kind: str) -> None:
    """Raise an error unless the Dask client or cluster is running."""
    if status != "running":
        raise ReinstateError(f"The Dask {kind} is {status}. Give one that is running.")


def _security(tls: TLSAddress) -> Any:
    """Dask's settings for these files, once it is known that they can be used."""
    security = _distributed().Security(
        require_encryption=True,
        tls_ca_file=str(tls.ca_file),
        tls_client_cert=str(tls.cert),
        tls_client_key=str(tls.key or tls.cert),
    )
    try:
        security.get_connection_args("client")
    except OSError as error:
        raise ReinstateError(
            f"TLS cannot be set up ({error}). Check that {tls.ca_file} and {tls.cert} hold "
            f"certificates in PEM format, and that {tls.key or tls.cert} holds the latter's key."
        ) from None
    return security


def _client(address: str, security: Any) -> Any:
    """A new client of the scheduler at this address."""
    uses_tls = address.startswith(("tls://", "wss://"))
    if uses_tls and not (security.tls_ca_file and security.tls_client_cert):
        raise ReinstateError(f"{address} needs a certificate. {HOW_TO_GIVE_CERTIFICATES}")
    if security.require_encryption and address.startswith(("tcp://", "ws://")):
        raise ReinstateError(
            f"{address} is not encrypted. With TLS, an address starts with tls://."
        )
    try:
        return _distributed().Client(address, security=security, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        if uses_tls:
            remedy = "Check the address, and that it and this client trust the same certificates."
        else:
            remedy = "Check the address. If the scheduler uses TLS, that starts with tls://."
        raise ReinstateError(
            f"No Dask scheduler accepts a connection at {address} ({error}). {remedy}"
        ) from None
