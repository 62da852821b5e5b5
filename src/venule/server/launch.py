"""The worker processes. uvicorn's supervisor starts, replaces and stops them."""

import multiprocessing
import os
import signal
import socket
import sys
import tempfile
import threading
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from venule.errors import VenuleError
from venule.server.address import Address
from venule.server.settings import Settings

if TYPE_CHECKING:
    from fastapi import FastAPI

_EXTRA = ("fastapi", "prometheus_client", "python_multipart", "uvicorn")
_POLICY = "default-src 'self'; img-src 'self' data: blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
UVICORN_OPTIONS: dict[str, Any] = {
    "http": "h11",  # httptools is quicker, but buffers headers of any size
    "ws": "none",
    "lifespan": "on",
    "log_level": "warning",
    "access_log": False,  # addresses hold people's names; the audit log is encrypted
    "server_header": False,
    "timeout_graceful_shutdown": 10,
    "timeout_worker_healthcheck": 20,  # seconds; on a small machine, a worker that is starting answers late
    "headers": [
        ("Cache-Control", "no-store"),
        ("X-Content-Type-Options", "nosniff"),
        ("Content-Security-Policy", _POLICY),
    ],
}


def check_extra() -> None:
    if not all(map(find_spec, _EXTRA)):
        raise VenuleError("the server needs more packages: in Venule's folder, run pip install '.[server]'")


def launch(settings: Settings, address: Address, listener: socket.socket, workers: int) -> None:
    """Serve until interrupted. Connections wait at the socket while a worker starts."""
    from uvicorn.config import STARTUP_FAILURE, Config
    from uvicorn.supervisors import Multiprocess

    config = Config(
        partial(_worker_app, settings),
        factory=True,
        workers=workers,
        proxy_headers=address.behind_proxy,
        ssl_certfile=address.tls_cert,
        ssl_keyfile=address.tls_key,
        **UVICORN_OPTIONS,
    )
    with tempfile.TemporaryDirectory(prefix="venule-metrics-") as metrics, listener:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = metrics
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin on cores that other workers need
        supervisor = Multiprocess(config, [listener])
        supervisor.run()
    if any(worker.exitcode == STARTUP_FAILURE for worker in supervisor.processes):
        raise VenuleError("a worker could not start; the cause is above")


def _worker_app(settings: Settings) -> "FastAPI":
    import cv2
    from uvicorn.config import STARTUP_FAILURE

    from venule.server.app import create_app

    cv2.setNumThreads(1)  # requests are shared out instead
    threading.Thread(target=_follow_parent, daemon=True).start()
    try:
        return create_app(settings)
    except Exception as error:  # any other way out would have the supervisor try again for ever
        print(f"Error: {error if isinstance(error, VenuleError) else repr(error)}", file=sys.stderr)
        sys.exit(STARTUP_FAILURE)


def _follow_parent() -> None:
    """Or a killed server would leave workers that hold its port."""
    if parent := multiprocessing.parent_process():
        parent.join()
        signal.raise_signal(signal.SIGTERM)
