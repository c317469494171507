"""Run dcm2niix, FSL's BET and ROBEX through nipype. No other module calls them."""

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
from neuroddx.io.files import image_files
from neuroddx.io.images import read_image, read_labels, write_image

PROGRAMS = {"dicom": "dcm2niix", "bet": "bet", "robex": "runROBEX.sh"}  # the executable for each task
ERROR_TAIL_CHARACTERS = 200  # how much of a failed program's output is quoted
STRIPPER_INTENSITY_SCALE = 500  # brings our T1, whose bright tissue is near 1, into a scanner's usual range
BET_FRACTIONAL_THRESHOLD = 0.4  # BET's -f; a lower value gives a larger mask
ROBEX_SEED = 1


def missing_program_message(task: str) -> str:
    """A message if the program for a key of `PROGRAMS` is not installed, and otherwise an empty string."""
    if shutil.which(PROGRAMS[task]):
        return ""
    return f"{PROGRAMS[task]} is needed and is not on the PATH"


@contextmanager
def _scratch_folder(task: str) -> Iterator[Path]:
    """Work in a temporary folder, and turn the program's failure into an `InputError`.

    nipype passes its command through a shell, so programs get fixed names in this folder, and never a user's path.
    """
    if message := missing_program_message(task):
        raise OSError(message)
    os.environ.update(NIPYPE_NO_ET="1", NO_ET="1")  # turns off nipype's telemetry
    os.environ["FSLOUTPUTTYPE"] = "NIFTI_GZ"
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        try:
            yield Path(folder)
        except RuntimeError as error:
            output = " ".join(str(error).split())
            raise InputError(f"{PROGRAMS[task]} failed: {output[-ERROR_TAIL_CHARACTERS:]}") from None


def read_dicom(folder: Path) -> Image:
    """The image in a folder that holds exactly one DICOM series."""
    files = image_files(folder.resolve())
    with _scratch_folder("dicom") as scratch:
        (scratch / "in").mkdir()
        for index, file in enumerate(files):
            (scratch / "in" / f"{index}.dcm").symlink_to(file)
        Dcm2niix(
            source_dir="in",
            output_dir=".",
            out_filename="s%s",
            bids_format=False,
            compress="n",
            terminal_output="allatonce",
        ).run()
        series = sorted(scratch.glob("*.nii"))
        if len(series) != 1:
            raise InputError(f"{folder.name} holds {len(series)} DICOM series; give a folder with exactly one")
        return read_image(series[0])


def external_brain_mask(t1: Image, stripper: str) -> Image:
    """A boolean brain mask on the T1's grid. `stripper` is "bet" or "robex"."""
    with _scratch_folder(stripper) as scratch:
        write_image(scratch / "t1.nii.gz", t1.like(t1.data * STRIPPER_INTENSITY_SCALE))
        if stripper == "bet":
            BET(
                in_file="t1.nii.gz",
                out_file="brain.nii.gz",
                mask=True,
                frac=BET_FRACTIONAL_THRESHOLD,
                terminal_output="allatonce",
            ).run()
        else:
            RobexSegment(
                in_file="t1.nii.gz",
                out_file="brain.nii.gz",
                out_mask="brain_mask.nii.gz",
                seed=ROBEX_SEED,
                terminal_output="allatonce",
            ).run()
        mask = read_labels(scratch / "brain_mask.nii.gz")
        return mask.like(mask.data > 0)
