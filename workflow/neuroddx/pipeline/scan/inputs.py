"""Read one of the user's own images."""

from neuroddx.core.geometry import Image
from neuroddx.io.external_programs import read_dicom
from neuroddx.io.files import image_files, sha256
from neuroddx.io.images import read_header, read_image
from neuroddx.io.records import InputFile, ScanRecord
from neuroddx.pipeline.jobs import InputImage
from neuroddx.pipeline.layout import ScanFiles


def read_input(files: ScanFiles, column: str, source: InputImage, record: ScanRecord) -> Image:
    """The record gains the file's checksum, and a note of anything odd in its header."""
    path = files.root / source.path
    if path.is_dir():
        image = read_dicom(path)
    else:
        image = read_image(path, record.orientation)
        note = read_header(path, record.orientation).note
        if note:
            record.notes.append(f"{column}: {note}")
    record.inputs[column] = InputFile(file=path.name, sha256=sha256(image_files(path)))
    return image
