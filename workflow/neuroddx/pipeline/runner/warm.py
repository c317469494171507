"""A process that has imported the numeric libraries once, and forks a copy of itself for each local job.

Those imports take longer than most steps do; docs/benchmarks.md has what this saves. The process listens on a socket
file in the output folder that only the owner can open, and it and its jobs end with the run that started it.
"""

import gc
import importlib
import json
import os
import select
import signal
import socket
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

# Lazy, since every job's client imports this module.
lazy import subprocess

lazy import numpy as np

lazy from neuroddx.core.geometry import Image
lazy from neuroddx.imaging.resampling import resample
lazy from neuroddx.io.files import owner_only
lazy from neuroddx.pipeline.steps import SCAN_STEPS

SOCKET = "work/warm.sock"  # from the output folder, since the whole path may be too long for a socket
SERVE = "--serve"
LONGEST_MESSAGE = 2**18  # bytes
# What the jobs import, besides the scan steps.
MODULES = (
    "imblearn.over_sampling",
    "lightgbm",
    "optuna",
    "neuroddx.evaluation.results",
    "neuroddx.model.storage.conversion",
    "neuroddx.pipeline.cohort.study_folder",
    "neuroddx.pipeline.runner.supervisor",
)

type Work = Callable[..., int]


@contextmanager
def warm_process(script: Path) -> Iterator[None]:
    """Serve jobs from the working directory. Where its file system has no sockets, they start cold."""
    address = Path(SOCKET).absolute()
    address.parent.mkdir(exist_ok=True)
    address.unlink(missing_ok=True)  # a killed run leaves it
    server = None
    with socket.socket(socket.AF_UNIX) as listener, suppress(OSError):
        with owner_only():
            listener.bind(SOCKET)
        listener.listen(socket.SOMAXCONN)
        command = [sys.executable, "-P", str(script), SERVE, str(listener.fileno())]
        server = subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=[listener.fileno()])
    try:
        yield
    finally:
        if server:
            server.kill()
            server.communicate()
        address.unlink(missing_ok=True)


def delegate(arguments: Sequence[str]) -> int | None:
    """The job's exit status, or None where there is no warm process, as on a cluster."""
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            connection.connect(SOCKET)
        except OSError:
            return None
        with suppress(ConnectionError):
            socket.send_fds(connection, [json.dumps(arguments).encode()], [sys.stdout.fileno(), sys.stderr.fileno()])
            return int(connection.recv(1) or 1)
        return 1


def _warm_up() -> None:
    gc.disable()  # nothing that is imported is garbage, and looking for it would copy memory in every fork
    for name in (*MODULES, *(f"neuroddx.pipeline.scan.{step.name}" for step in SCAN_STEPS)):
        importlib.import_module(name)
    voxel = Image(np.zeros((1, 1, 1), np.float32), np.eye(4))
    resample(voxel, voxel.grid)  # numba sets itself up when it loads its first kernel
    gc.freeze()
    gc.enable()


def _end_job(*_: object) -> None:
    os.killpg(0, signal.SIGKILL)


def _do_job(connection: socket.socket, work: Work) -> None:
    """Do the work in a child, and end it if the client or the run ends first.

    A thread could not do the watching, since the work forks in turn, and a fork beside a thread can deadlock.
    """
    os.setpgid(0, 0)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    message, (output, errors), *_ = socket.recv_fds(connection, LONGEST_MESSAGE, 2)
    os.dup2(output, sys.stdout.fileno())
    os.dup2(errors, sys.stderr.fileno())
    child = os.fork()
    if child == 0:
        connection.send(b"%d" % work(*json.loads(message)))
        return
    signal.signal(signal.SIGCHLD, _end_job)
    if os.waitpid(child, os.WNOHANG)[0] == 0:
        select.select([connection, sys.stdin], [], [])
    _end_job()


def serve(listener: socket.socket, work: Work) -> None:
    """Until standard input closes, which it does however the run ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _warm_up()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        with listener.accept()[0] as connection:
            if os.fork() == 0:
                try:
                    listener.close()
                    _do_job(connection, work)
                finally:
                    os._exit(0)
