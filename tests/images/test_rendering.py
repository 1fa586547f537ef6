import io
import os
import struct
import zlib
from contextlib import suppress

import imagecodecs
import numpy as np
import pytest
from PIL import Image
from pydicom import uid

from firstread.images.render import encode_png, render_image, save_images
from firstread.schema.errors import StateError
from firstread.schema.states import ImageState, RenderedImage, View
from tests.images.phantoms import LUNG, create_dataset, render_images, render_pixels, write_dicom

RAMP = np.array([[0, 100, 200, 300, 400]] * 2, np.uint16)
WINDOW = {"WindowCenter": [200.5, 7], "WindowWidth": [201, 7]}
COLORS = np.array([[[255, 0, 0], [0, 0, 255]]] * 2, np.uint8)


def encode_image(image, kind="PNG", **options):
    content = io.BytesIO()
    image.save(content, kind, **options)
    return content.getvalue()


def render_first_pixels(content):
    return render_image(content, View())[0].pixels


def create_lut(descriptor, values):
    lut = create_dataset()
    lut.add_new("LUTDescriptor", "US", descriptor)
    lut.add_new("LUTData", "OW", np.asarray(values, "<u2").tobytes())
    return [lut]


@pytest.mark.parametrize(
    ("attributes", "row"),
    [
        ({}, [0, 64, 128, 191, 255]),
        (WINDOW, [0, 0, 128, 255, 255]),
        ({**WINDOW, "photometric": "MONOCHROME1"}, [255, 255, 128, 0, 0]),
        ({**WINDOW, "PresentationLUTShape": "INVERSE"}, [255, 255, 128, 0, 0]),
        ({"photometric": "MONOCHROME1", "PresentationLUTShape": "INVERSE"}, [255, 191, 128, 64, 0]),
        ({**WINDOW, "RescaleSlope": 2, "RescaleIntercept": -400}, [0, 0, 0, 128, 255]),
        (
            {"WindowCenter": 200, "WindowWidth": 400, "VOILUTFunction": "SIGMOID"},
            [30, 69, 128, 186, 225],
        ),
        ({"WindowCenter": 9000, "WindowWidth": 10}, [0, 64, 128, 191, 255]),
        ({"VOILUTSequence": create_lut([1024, 100, 12], np.arange(1024) * 4)}, [0, 0, 25, 50, 75]),
        (
            {"ModalityLUTSequence": create_lut([600, 0, 16], np.arange(600)[::-1])},
            [255, 191, 128, 64, 0],
        ),
        ({**WINDOW, "photometric": "MONOCHROME1", "PixelPaddingValue": 0}, [0, 255, 128, 0, 0]),
        ({"PatientOrientation": ["R", "F"]}, [255, 191, 128, 64, 0]),
        ({"PatientOrientation": ["R", "F"], "BodyPartExamined": "HAND"}, [0, 64, 128, 191, 255]),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_dicom_gray_levels(tmp_path, attributes, row):
    path = write_dicom(tmp_path / "a.dcm", RAMP, **attributes)
    (image,) = render_images(path)
    assert (image.pixels[0].tolist(), image.caption) == (row, "")
    assert render_first_pixels(path.read_bytes())[0].tolist() == row


def test_color_dicom(tmp_path):
    ybr = np.asarray(Image.fromarray(COLORS).convert("YCbCr"))
    palette = {}
    for name, values in {"Red": [65535, 0], "Green": [0, 0], "Blue": [0, 65535]}.items():
        palette[f"{name}PaletteColorLookupTableDescriptor"] = [2, 0, 16]
        palette[f"{name}PaletteColorLookupTableData"] = np.array(values, "<u2").tobytes()
    for path in (
        write_dicom(tmp_path / "rgb", COLORS, "RGB"),
        write_dicom(tmp_path / "ybr", ybr, "YBR_FULL"),
        write_dicom(tmp_path / "lut", np.uint8([[0, 1]] * 2), "PALETTE COLOR", **palette),
    ):
        assert render_pixels(path)[0].astype(int) == pytest.approx(COLORS, abs=3)


def test_pixels_that_are_not_square_keep_their_true_aspect(tmp_path):
    assert render_pixels(write_dicom(tmp_path / "a", RAMP, PixelSpacing=[2, 0.5])).shape == (
        1,
        8,
        5,
    )


def test_sixteen_bits_alpha_palettes_and_exif():
    assert render_first_pixels(encode_image(Image.fromarray(RAMP * 10)))[0].tolist() == [
        0,
        64,
        128,
        191,
        255,
    ]
    for channels in ([RAMP] * 3, [RAMP, np.full_like(RAMP, 65535)]):
        content = bytes(imagecodecs.png_encode(np.dstack(channels)))
        assert render_first_pixels(content)[0].tolist() == [0, 64, 128, 191, 255]
    transparent = np.dstack([COLORS, np.uint8([[255, 0]] * 2)])
    assert render_first_pixels(encode_image(Image.fromarray(transparent)))[0].tolist() == [
        [255, 0, 0],
        [0, 0, 0],
    ]
    colors = Image.fromarray(COLORS)
    for image in (
        colors,
        encode_image(colors.quantize()),
        encode_image(colors, "WEBP", lossless=True),
    ):
        assert np.array_equal(render_first_pixels(image), COLORS)
    bright_left = Image.fromarray(np.uint8([[255] * 8 + [0] * 8] * 8))
    (exif := Image.Exif())[0x0112] = 6
    assert render_first_pixels(encode_image(bright_left, "JPEG", exif=exif))[::15, 0].tolist() == [
        255,
        0,
    ]


def test_unsupported_images_are_refused(tmp_path):
    gray = Image.fromarray(np.uint8(RAMP // 2))
    png = encode_image(gray)
    chunk = b"IHDR" + struct.pack(">II", 60000, 60000) + png[24:29]
    huge = png[:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + png[33:]
    for content, message in (
        (huge, "60,000 x 60,000 pixels, which exceeds the limit"),
        (write_dicom(tmp_path / "a", RAMP, Rows=60000, Columns=60000).read_bytes(), "the limit"),
        (write_dicom(tmp_path / "a", np.stack([RAMP] * 3)).read_bytes(), "has 3 frames"),
        (encode_image(gray, save_all=True, append_images=[gray.rotate(180)]), "several frames"),
        (encode_image(Image.new("L", (9, 9), 70)), "is blank"),
        (encode_image(Image.new("I;16", (9, 9))), "is blank"),
        (encode_image(gray, "BMP"), "is not PNG, JPEG, WebP or DICOM"),
        (b"", "is not PNG"),
    ):
        with pytest.raises(StateError, match=message):
            render_first_pixels(content)
    with pytest.raises(StateError, match="lung window needs Hounsfield units"):
        render_image(png, View(windows=[LUNG]))[0]


@pytest.mark.parametrize(
    "kind",
    [
        "PNG",
        "JPEG",
        "WEBP",
        uid.ExplicitVRLittleEndian,
        uid.RLELossless,
        uid.JPEGLosslessSV1,
        uid.JPEGLSLossless,
        uid.JPEG2000Lossless,
    ],
)
def test_damage_gives_an_error_that_quotes_no_header(tmp_path, kind, capfd):
    rng = np.random.default_rng(0)
    noise = rng.integers(0, 4096, (32, 32), np.uint16)
    if isinstance(kind, uid.UID):
        content = write_dicom(tmp_path / "a", noise, syntax=kind).read_bytes()
    else:
        content = encode_image(Image.fromarray(np.uint8(noise // 16)), kind)
    for length in range(140, len(content) - 30, 61):
        with pytest.raises(StateError, match=r"^The image is damaged or truncated\.$"):
            render_first_pixels(content[:length])
    for _ in range(30):
        changed = np.frombuffer(content, np.uint8).copy()
        changed[rng.integers(0, min(len(content), 900), 3)] = rng.integers(0, 256, 3)
        with suppress(StateError):
            render_first_pixels(changed.tobytes())
    assert capfd.readouterr() == ("", "")


def test_saved_images_are_exact_private_and_stay_in_their_directory(tmp_path):
    image = RenderedImage(COLORS, "slice 1 of 2, lung window")
    rendered, directory = ImageState(((image,), ("text", image))), tmp_path / "out"
    stems = ["a", "A", "../a", "/a", "", "é" * 300]
    paths = [path for stem in stems for path in save_images(rendered, directory, stem)]
    assert paths[0].name == "a_0001_slice-1-of-2-lung-window.png"
    assert sorted(paths) == sorted(directory.iterdir())
    assert len({path.name.lower() for path in paths}) == 12
    assert paths[0].read_bytes() == encode_png(image)
    assert np.array_equal(Image.open(paths[0]), COLORS)
    if os.name == "nt":
        pytest.skip("the remaining assertions check POSIX modes")
    assert paths[0].stat().st_mode & 0o777 == 0o600


def test_one_uniform_color_is_rendered():
    assert render_image(Image.new("RGB", (9, 9), "red"), View())[0].pixels[0, 0].tolist() == [
        255,
        0,
        0,
    ]
