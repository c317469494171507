"""Writes that are whole or absent, and content hashes."""

import hashlib
import json
import os
import pickle
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

PARTIAL = ".partial-"


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A place to write a file or folder, moved to `path` on success.

    Its name is fixed, so what a killed job leaves behind is cleared by the next try.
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
    """Files made inside are private from their first byte."""
    before = os.umask(0o077)
    try:
        yield
    finally:
        os.umask(before)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8")


def write_json(path: Path, value: Any) -> None:
    """A file that already says the same is left alone, so that Snakemake reruns nothing."""
    text = json.dumps(value, indent=1, ensure_ascii=False) + "\n"
    if not path.exists() or path.read_text(encoding="utf-8") != text:
        write_text(path, text)


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def save(path: Path, value: Any) -> None:
    """For our own intermediates only: nothing that users keep or exchange is pickled."""
    with atomic(path) as partial, partial.open("wb") as stream:
        pickle.dump(value, stream, protocol=5)


def load(path: Path) -> Any:
    with path.open("rb") as stream:
        return pickle.load(stream)


def files_of(path: Path) -> list[Path]:
    """The files that make up one image: a DICOM folder's, both of a header and image pair, or just itself."""
    if path.is_dir():
        return sorted(file for file in path.rglob("*") if file.is_file())
    for suffixes in ((".hdr", ".img"), (".HDR", ".IMG"), (".hdr.gz", ".img.gz")):
        if path.name.endswith(suffixes):
            return [path.with_name(path.name[: -len(suffixes[0])] + suffix) for suffix in suffixes]
    return [path]


def sha256(paths: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as stream:
            hashlib.file_digest(stream, lambda: digest)
    return digest.hexdigest()


def fingerprint(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:16]
