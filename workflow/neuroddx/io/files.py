"""Atomic writes, JSON and pickle files, and content hashes."""

import hashlib
import json
import os
import pickle
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

PARTIAL = ".partial-"  # starts the name of a file or folder that is still being written
OWNER_ONLY_UMASK = 0o077
PICKLE_PROTOCOL = 5  # writes NumPy arrays without copying them
FINGERPRINT_DIGITS = 16
# ANALYZE and two-file NIfTI keep the header and the voxels in separate files.
HEADER_AND_DATA_SUFFIXES = ((".hdr", ".img"), (".HDR", ".IMG"), (".hdr.gz", ".img.gz"))


def remove(path: Path) -> None:
    """Delete a file, link or whole folder, if it exists."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Give a temporary path for a file or folder, and move it to `path` if the block succeeds.

    So `path` is never half written. The temporary name is fixed, so the next try clears what a killed job left.
    """
    partial = path.with_name(PARTIAL + path.name)
    path.parent.mkdir(parents=True, exist_ok=True)
    remove(partial)
    try:
        yield partial
        if partial.is_dir():
            remove(path)
        partial.replace(path)
    finally:
        remove(partial)


@contextmanager
def owner_only() -> Iterator[None]:
    """Files created in this block can be read only by their owner, from the moment they exist."""
    previous_umask = os.umask(OWNER_ONLY_UMASK)
    try:
        yield
    finally:
        os.umask(previous_umask)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8")


def write_json(path: Path, value: Any) -> None:
    """Write JSON atomically. A file with the same content is left untouched, so that Snakemake reruns nothing."""
    text = json.dumps(value, indent=1, ensure_ascii=False) + "\n"
    if not path.exists() or path.read_text(encoding="utf-8") != text:
        write_text(path, text)


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def save_pickle(path: Path, value: Any) -> None:
    """Pickle an intermediate result. Nothing that users keep or exchange is pickled."""
    with atomic(path) as partial, partial.open("wb") as stream:
        pickle.dump(value, stream, protocol=PICKLE_PROTOCOL)


def load_pickle(path: Path) -> Any:
    """Unpickle an intermediate result. Unpickling can run code, so never use this on a file from a user."""
    with path.open("rb") as stream:
        return pickle.load(stream)


def image_files(path: Path) -> list[Path]:
    """The files that make up one image: all in a DICOM folder, both of a header and data pair, or `path` alone."""
    if path.is_dir():
        return sorted(file for file in path.rglob("*") if file.is_file())
    for header_suffix, data_suffix in HEADER_AND_DATA_SUFFIXES:
        if path.name.endswith((header_suffix, data_suffix)):
            stem = path.name[: -len(header_suffix)]  # both suffixes have the same length
            return [path.with_name(stem + header_suffix), path.with_name(stem + data_suffix)]
    return [path]


def sha256(paths: Iterable[Path]) -> str:
    """The hexadecimal SHA-256 of the files' contents, joined in order."""
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as stream:
            hashlib.file_digest(stream, lambda: digest)
    return digest.hexdigest()


def fingerprint(value: Any) -> str:
    """A short hash of a JSON-like value, whatever the order of its keys."""
    text = json.dumps(value, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:FINGERPRINT_DIGITS]
