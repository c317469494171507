"""A job is all that one step of one scan depends on, besides the steps before it. A step reruns when its job changes.

Records hold their jobs, so a change to these fields redoes the imaging in every user's output folder.
"""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from neuroddx.atlases.choice import AtlasChoice
from neuroddx.config.rows import SubjectRow
from neuroddx.config.settings import Settings
from neuroddx.io.files import fingerprint, image_files

READ_PERMISSIONS = 0o444


class InputImage(BaseModel, frozen=True):
    path: str  # from the output folder, so that a study can move with its scans
    stamp: str  # changes when the file does


@dataclass(frozen=True)
class ScanInputs:
    """What any job is made from."""

    row: SubjectRow
    settings: Settings
    atlases: AtlasChoice

    def _stamp(self, path: Path) -> str:
        if self.settings.simulate:  # the file is not there yet, and follows from these settings alone
            return fingerprint(self.settings.simulate.model_dump(mode="json"))
        try:
            stats = [file.stat() for file in image_files(path)]
        except OSError:
            return fingerprint(None)
        return fingerprint([(stat.st_size, stat.st_mtime_ns, stat.st_mode & READ_PERMISSIONS) for stat in stats])

    def image(self, path: Path) -> InputImage:
        folder = os.path.relpath(os.path.realpath(path.parent), self.settings.output)
        return InputImage(path=folder + os.sep + path.name, stamp=self._stamp(path))

    def optional_image(self, path: Path | None) -> InputImage | None:
        return self.image(path) if path else None


class Job(BaseModel, frozen=True):
    """Of a step that depends on no setting."""

    version: int

    @classmethod
    def of(cls, version: int, inputs: ScanInputs) -> Self:
        return cls(version=version)


class ConformJob(Job, frozen=True):
    t1: InputImage
    flair: InputImage | None
    resolution_mm: float
    orientation: str | None

    @classmethod
    def of(cls, version: int, inputs: ScanInputs) -> Self:
        assert inputs.row.t1, "only an excluded row may lack a T1"
        return cls(
            version=version,
            t1=inputs.image(inputs.row.t1),
            flair=inputs.optional_image(inputs.row.flair),
            resolution_mm=inputs.settings.imaging.resolution_mm,
            orientation=inputs.settings.imaging.orientation,
        )


class StripJob(Job, frozen=True):
    brain_mask: InputImage | None
    stripper: str

    @classmethod
    def of(cls, version: int, inputs: ScanInputs) -> Self:
        brain_mask = inputs.optional_image(inputs.row.brain_mask)
        return cls(version=version, brain_mask=brain_mask, stripper=inputs.settings.imaging.stripper)


class LibraryJob(Job, frozen=True):
    library: str  # its key in the cache

    @classmethod
    def of(cls, version: int, inputs: ScanInputs) -> Self:
        return cls(version=version, library=inputs.atlases.library_key)


class MapsJob(Job, frozen=True):
    maps: str  # the key in the cache of the library's maps in template space

    @classmethod
    def of(cls, version: int, inputs: ScanInputs) -> Self:
        return cls(version=version, maps=inputs.atlases.maps_key)
