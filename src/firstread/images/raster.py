"""Decode a PNG, JPEG or WebP file, or a PIL image, into a stack of one slice."""

from collections.abc import Callable
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageOps, JpegImagePlugin, PngImagePlugin, WebPImagePlugin

from firstread.images.files import (
    UINT8_WINDOW,
    ImageFile,
    Stack,
    check_size,
    translate_decoder_errors,
)
from firstread.schema.errors import StateError

# The key is the first byte. `Image.open` would refuse a huge image before its size is known.
_RASTER_READERS: dict[bytes, Callable[[BinaryIO], Image.Image]] = {
    b"\x89": PngImagePlugin.PngImageFile,
    b"\xff": JpegImagePlugin.JpegImageFile,
    b"R": WebPImagePlugin.WebPImageFile,
}
_PNG_BIT_DEPTH = slice(24, 25)


def read_raster(file: ImageFile) -> Stack:
    with translate_decoder_errors(), file.open("rb") as stream:
        prefix = stream.read(_PNG_BIT_DEPTH.stop)
        stream.seek(0)
        image = _RASTER_READERS[prefix[:1]](stream)
        is_16_bit_png = image.format == "PNG" and prefix[_PNG_BIT_DEPTH] == b"\x10"
        if is_16_bit_png and image.mode.startswith("RGB"):
            check_size(1, image.height, image.width)
            stream.seek(0)
            image = _decode_16_bit_png(stream.read(), image)
        return create_raster_stack(image)


def _decode_16_bit_png(content: bytes, image: Image.Image) -> Image.Image:
    """Return gray that is stored as 16-bit color or with alpha at full depth, or else `image`.

    Pillow keeps only the high byte of such a file, which leaves 12-bit values almost black.
    """
    import imagecodecs

    pixels = imagecodecs.png_decode(content)
    has_alpha = pixels.shape[2] % 2 == 0
    colors = pixels[..., :-1] if has_alpha else pixels
    if not (colors == colors[..., :1]).all():
        return image
    opacity = pixels[..., -1] / np.float32(2**16 - 1) if has_alpha else np.float32(1)
    gray = Image.fromarray(colors[..., 0] * opacity)
    gray.info = image.info
    return gray


def create_raster_stack(image: Image.Image) -> Stack:
    check_size(1, image.height, image.width)
    if image.format in ("PNG", "WEBP", "GIF", "TIFF") and getattr(image, "n_frames", 1) > 1:
        raise StateError("The image has several frames. Save each as a separate image.")
    with translate_decoder_errors():
        image = ImageOps.exif_transpose(image)
        is_8_bit = not image.mode.startswith(("I", "F"))
        pixels = np.asarray(_remove_transparency(image) if is_8_bit else image)
    shape = (1, image.height, image.width)
    if is_8_bit:
        return Stack(shape, lambda _: iter([pixels]), units="other", window_function=UINT8_WINDOW)
    return Stack(shape, lambda _: iter([pixels.astype(np.float32)]))


def _remove_transparency(image: Image.Image) -> Image.Image:
    if image.has_transparency_data:
        black = Image.new("RGBA", image.size, "black")
        return Image.alpha_composite(black, image.convert("RGBA")).convert("RGB")
    return image.convert("L" if image.mode in ("1", "L") else "RGB")
