"""The one adapter to outside programs, through nipype's interfaces."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

lazy from nipype.interfaces.dcm2nii import Dcm2niix
lazy from nipype.interfaces.fsl import BET
lazy from nipype.interfaces.robex.preprocess import RobexSegment

from neuroddx.core.geometry import Image
from neuroddx.errors import InputError
from neuroddx.io.files import files_of
from neuroddx.io.images import read_image, read_labels, write_image

PROGRAMS = {"dicom": "dcm2niix", "bet": "bet", "robex": "runROBEX.sh"}


def missing_program(job: str) -> str:
    """A message if the program for this job is not installed."""
    return "" if shutil.which(PROGRAMS[job]) else f"{PROGRAMS[job]} is needed and is not on the PATH"


@contextmanager
def _scratch(job: str) -> Iterator[Path]:
    """Programs see only plain names of our own, since nipype passes its command through a shell."""
    if message := missing_program(job):
        raise OSError(message)
    os.environ.update(NIPYPE_NO_ET="1", NO_ET="1", FSLOUTPUTTYPE="NIFTI_GZ")  # or nipype reports its use
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        try:
            yield Path(folder)
        except RuntimeError as error:
            raise InputError(f"{PROGRAMS[job]} failed: {' '.join(str(error).split())[-200:]}") from None


def read_dicom(folder: Path) -> Image:
    files = files_of(folder.resolve())
    with _scratch("dicom") as scratch:
        (scratch / "in").mkdir()
        for k, file in enumerate(files):
            (scratch / "in" / f"{k}.dcm").symlink_to(file)
        Dcm2niix(
            source_dir="in",
            output_dir=".",
            out_filename="s%s",
            bids_format=False,
            compress="n",
            terminal_output="allatonce",
        ).run()
        found = sorted(scratch.glob("*.nii"))
        if len(found) != 1:
            raise InputError(f"{folder.name} holds {len(found)} DICOM series; give a folder with exactly one")
        return read_image(found[0])


def strip_outside(t1: Image, stripper: str) -> Image:
    """A brain mask from FSL's BET or from ROBEX."""
    with _scratch(stripper) as scratch:
        write_image(scratch / "t1.nii.gz", t1.like(t1.data * 500))
        if stripper == "bet":
            BET(in_file="t1.nii.gz", out_file="brain.nii.gz", mask=True, frac=0.4, terminal_output="allatonce").run()
        else:
            RobexSegment(
                in_file="t1.nii.gz",
                out_file="brain.nii.gz",
                out_mask="brain_mask.nii.gz",
                seed=1,
                terminal_output="allatonce",
            ).run()
        mask = read_labels(scratch / "brain_mask.nii.gz")
        return mask.like(mask.data > 0)
