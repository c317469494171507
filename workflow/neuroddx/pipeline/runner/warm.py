"""A process that has imported the numeric libraries once, and forks a copy of itself for each local job.

Those imports take longer than most steps do. It listens on a socket file in the output folder that only the owner
can open, and it and its jobs end with the run that started it.
"""

import gc
import importlib
import json
import os
import select
import signal
import socket
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress

lazy import numpy as np

lazy from neuroddx.core.geometry import Image
lazy from neuroddx.imaging.resampling import resample
lazy from neuroddx.pipeline.layout import SCAN_STEPS

LATE = ("imblearn.over_sampling", "lightgbm", "optuna")  # which the classifiers import only when they are used


def delegate(address: str, arguments: Sequence[str]) -> int | None:
    """The job's exit status, or None where there is no warm process, as on a cluster."""
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            connection.connect(address)
        except OSError:
            return None
        with suppress(ConnectionError):
            socket.send_fds(connection, [json.dumps(arguments).encode() + b"\n"], [1, 2])
            return int(connection.recv(1) or 1)
        return 1


def _warm_up() -> None:
    gc.disable()
    for name in (*LATE, "neuroddx.evaluation.results", *(f"neuroddx.pipeline.scan.{s}" for s in SCAN_STEPS)):
        importlib.import_module(name)
    voxel = Image(np.zeros((1, 1, 1), np.float32), np.eye(4))
    resample(voxel, voxel.grid)  # numba sets itself up when it loads its first kernel
    gc.freeze()
    gc.enable()


def _job(connection: socket.socket, work: Callable[..., int]) -> None:
    """Do the work in a child, which may fork in turn, and end it if the client or the run ends first."""
    os.setpgid(0, 0)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    message, streams, *_ = socket.recv_fds(connection, 2**16, 2)
    for number, stream in enumerate(streams, 1):
        os.dup2(stream, number)
    if os.fork() == 0:
        connection.send(b"%d" % work(*json.loads(message)))
        return
    signal.signal(signal.SIGCHLD, lambda *_: os.killpg(0, signal.SIGKILL))
    if os.waitpid(-1, os.WNOHANG)[0] == 0:
        select.select([connection, sys.stdin], [], [])
    os.killpg(0, signal.SIGKILL)


def serve(listener: socket.socket, work: Callable[..., int]) -> None:
    """Until standard input closes, which it does however the run ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _warm_up()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        with listener.accept()[0] as connection:
            if os.fork() == 0:
                try:
                    listener.close()
                    _job(connection, work)
                finally:
                    os._exit(0)
