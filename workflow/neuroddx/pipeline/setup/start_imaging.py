"""Write the file that every scan's steps wait for."""

from pathlib import Path

from neuroddx.io.files import write_json
from neuroddx.pipeline.layout import IMAGING_START


def run(root: Path, scans_fingerprint: str) -> None:
    write_json(root / IMAGING_START, {"fingerprint": scans_fingerprint})
