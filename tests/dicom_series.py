"""Write an image in RAS order as a plain axial DICOM series."""

import numpy as np
from pydicom import Dataset, FileMetaDataset, uid


def write_series(folder, image):
    folder.mkdir()
    study, series, spacing = uid.generate_uid(), uid.generate_uid(), image.grid.spacing_mm.round(5).tolist()
    for k in range(image.data.shape[2]):
        one = Dataset()
        one.file_meta = FileMetaDataset()
        one.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
        one.SOPClassUID, one.SOPInstanceUID = uid.MRImageStorage, uid.generate_uid()
        one.StudyInstanceUID, one.SeriesInstanceUID, one.SeriesNumber, one.InstanceNumber = study, series, 1, k + 1
        one.Modality, one.ImageType = "MR", ["ORIGINAL", "PRIMARY", "M"]
        one.ImageOrientationPatient = [-1, 0, 0, 0, -1, 0]
        one.ImagePositionPatient = ((image.affine @ [0, 0, k, 1])[:3] * [-1, -1, 1]).round(4).tolist()
        one.PixelSpacing, one.SliceThickness = spacing[1::-1], spacing[2]
        one.set_pixel_data(np.ascontiguousarray(image.data[:, :, k].T, np.uint16), "MONOCHROME2", 16)
        one.save_as(folder / f"IM{k}", enforce_file_format=True)
    return folder
