"""Simulated volumes whose marker shows the orientation of each axis."""

import nibabel
import numpy as np
import pydicom
from pydicom import Dataset, FileMetaDataset, uid

from firstread.images.render import render_scan
from firstread.images.scans import open_scan
from firstread.schema.states import View, Window

LUNG = Window(name="lung", centre=-600, width=1500)
SOFT = Window(name="soft", centre=40, width=400)
STEPS = np.array([1.0, 1.5, 3.0])
AXIAL = ((2, 1), (1, 1), (0, 1))


def create_volume():
    """Return a volume in LPS order, with a marker at the left, anterior and superior corner."""
    volume = np.random.default_rng(0).integers(-1000, -900, (24, 20, 6)).astype(np.int16)
    volume[18:22, 2:6, 5] = 1000
    return volume


def transpose_volume(volume, layout):
    """Return the array and step vectors. `layout` gives the (axis, sign) of each stored axis."""
    array = volume.transpose([axis for axis, _ in layout])
    array = array[tuple(slice(None, None, sign) for _, sign in layout)]
    return array, np.array([np.eye(3)[axis] * sign * STEPS[axis] for axis, sign in layout])


def create_dataset(**attributes):
    dataset = Dataset()
    dataset.update(attributes)
    return dataset


def write_dicom(path, pixels, photometric="MONOCHROME2", syntax=None, **attributes):
    dataset = create_dataset(
        SOPClassUID=uid.SecondaryCaptureImageStorage, Modality="DX", PatientID="P77"
    )
    dataset.PatientName, dataset.SeriesInstanceUID = "Secret^Name", "1.2.3"
    dataset.file_meta = FileMetaDataset()
    dataset.set_pixel_data(np.ascontiguousarray(pixels), photometric, 8 * pixels.itemsize)
    dataset.update(attributes)
    if syntax and syntax.is_compressed:
        compress_pixels(dataset, pixels, syntax)
    elif syntax:
        dataset.file_meta.TransferSyntaxUID = syntax
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path


def compress_pixels(dataset, pixels, syntax):
    import imagecodecs

    if syntax == uid.RLELossless:
        dataset.compress(syntax, encoding_plugin="pydicom")
        return
    encode = {
        uid.JPEGLosslessSV1: lambda a: imagecodecs.jpeg8_encode(a, lossless=True, bitspersample=16),
        uid.JPEGLSLossless: imagecodecs.jpegls_encode,
        uid.JPEG2000Lossless: lambda a: imagecodecs.jpeg2k_encode(a, codecformat="j2k"),
    }[syntax]
    frames = np.ascontiguousarray(pixels).reshape(-1, *pixels.shape[-2:])
    dataset.PixelData = pydicom.encaps.encapsulate([bytes(encode(frame)) for frame in frames])
    dataset["PixelData"].is_undefined_length = True
    dataset["PixelData"].VR = "OB"
    dataset.file_meta.TransferSyntaxUID = syntax


def create_geometry(steps):
    lengths = np.linalg.norm(steps, axis=1)
    orientation = [*steps[2] / lengths[2], *steps[1] / lengths[1]]
    return {"ImageOrientationPatient": orientation}, {"PixelSpacing": list(lengths[1:])}


def write_series(directory, volume=None, layout=AXIAL, name="{}.dcm", **attributes):
    """Return the paths in slice order. File names and instance numbers are shuffled."""
    array, steps = transpose_volume(create_volume() if volume is None else volume, layout)
    orientation, spacing = create_geometry(steps)
    shared = {"Modality": "CT", "SOPClassUID": uid.CTImageStorage, **orientation, **spacing}
    shared |= {"RescaleSlope": 0.5, "RescaleIntercept": -1024, "WindowCenter": 9, "WindowWidth": 9}
    return [
        write_dicom(
            directory / name.format(number),
            ((array[index] + 1024) * 2).astype(np.uint16),
            **shared | attributes,
            ImagePositionPatient=list(steps[0] * index),
            InstanceNumber=int(number),
        )
        for index, number in enumerate(np.random.default_rng(1).permutation(len(array)))
    ]


def write_enhanced(path, layout=AXIAL, **attributes):
    array, steps = transpose_volume(create_volume(), layout)
    orientation, spacing = create_geometry(steps)
    order = np.random.default_rng(2).permutation(len(array))
    frames = [
        create_dataset(
            PlanePositionSequence=[create_dataset(ImagePositionPatient=list(steps[0] * index))],
            PixelValueTransformationSequence=[
                create_dataset(RescaleSlope=1, RescaleIntercept=-1024 - index)
            ],
        )
        for index in map(int, order)
    ]
    shared = create_dataset(
        PlaneOrientationSequence=[create_dataset(**orientation)],
        PixelMeasuresSequence=[create_dataset(**spacing)],
    )
    return write_dicom(
        path,
        (array[order] + 1024 + order[:, None, None]).astype(np.uint16),
        Modality="CT",
        SOPClassUID=uid.EnhancedCTImageStorage,
        SharedFunctionalGroupsSequence=[shared],
        PerFrameFunctionalGroupsSequence=frames,
        **attributes,
    )


def write_nifti(path, volume=None, layout=AXIAL, kind=nibabel.Nifti1Image):
    array, steps = transpose_volume(create_volume() if volume is None else volume, layout)
    affine = np.eye(4)
    affine[:3, :3] = (steps[::-1] * [-1, -1, 1]).T
    path.parent.mkdir(parents=True, exist_ok=True)
    kind(array.T, affine).to_filename(path)
    return path


def render_images(path, **view):
    return [prompt[0] for prompt in render_scan(open_scan(path), View(**view)).prompts]


def render_pixels(path, **view):
    return np.array([image.pixels for image in render_images(path, **view)])
