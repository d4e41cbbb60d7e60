"""Makes an image fit what every model service accepts."""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

if TYPE_CHECKING:
    from PIL.Image import Image

MEDIA_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")  # as on the web
SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff")
LONGEST_SIDE = 2000
MOST_BYTES = 3_500_000  # under 5 MB in base64
LARGEST_IMAGE = 50_000_000  # bytes of a file
MOST_PIXELS = 80_000_000

# Named, because some of Pillow's other readers start outside programs.
_READ = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF")
_SENT_AS_IS = ("PNG", "JPEG", "WEBP")
_ORIENTATION = 0x0112
_TURNS = {
    2: "FLIP_LEFT_RIGHT",
    3: "ROTATE_180",
    4: "FLIP_TOP_BOTTOM",
    5: "TRANSPOSE",
    6: "ROTATE_270",
    7: "TRANSVERSE",
    8: "ROTATE_90",
}


class Fitted(NamedTuple):
    media_type: str
    data: bytes
    width: int
    height: int


def fit_image(data: bytes) -> Fitted:
    """The image upright and within the limits; untouched if it already is.

    Blocks. Raises ValueError if `data` is not a whole image, or has over `MOST_PIXELS`.
    """
    from moqi.host.image_metadata import without_damaged_chunks, without_metadata

    data = without_damaged_chunks(data)
    try:
        return _fit(data)
    except ValueError:
        if (bare := without_metadata(data)) == data:
            raise
        return _fit(bare)


def _fit(data: bytes) -> Fitted:
    with opened(io.BytesIO(data)) as image:
        orientation = _orientation(image)
        if orientation == 1 and _fits(image, len(data)):
            image.load()  # a damaged image would make every later request fail
            return Fitted(f"image/{str(image.format).lower()}", data, *image.size)
        photo = image.format in ("JPEG", "MPO")
        return _shrink(_upright(image, orientation, LONGEST_SIDE), photo)


def decoded(data: bytes, side: int) -> "Image":
    """The first frame, upright, in RGB or RGBA. It may have been shrunk, but not to below `side`.

    Blocks, and raises ValueError as `fit_image` does.
    """
    with opened(io.BytesIO(data)) as image:
        return _upright(image, _orientation(image), side)


def upright_size(image: "Image") -> tuple[int, int]:
    """From its header alone."""
    turned = image.format != "TIFF" and "exif" in image.info and _stated_orientation(image) > 4
    return (image.height, image.width) if turned else image.size


@contextmanager
def opened(file: BinaryIO) -> Iterator["Image"]:
    """With only its header read. Whatever is found wrong with it is raised as a ValueError."""
    import warnings

    from PIL import Image, UnidentifiedImageError

    try:
        with warnings.catch_warnings(action="ignore"):  # a warning would be drawn over the app
            image = Image.open(file, formats=_READ)
            if image.width * image.height > MOST_PIXELS:
                raise ValueError(f"{image.width}x{image.height} pixels")
            yield image
    except UnidentifiedImageError:
        raise ValueError("not " + ", ".join(_READ)) from None
    except (OSError, SyntaxError, EOFError, struct.error, Image.DecompressionBombError) as error:
        raise ValueError(str(error)) from error


def _orientation(image: "Image") -> int:
    """0 if the Exif data is damaged. `ImageOps.exif_transpose` fails over any bad tag in it."""
    if image.format == "PNG":
        image.load()  # its Exif data may follow the pixels, whose own damage must not be excused
    return _stated_orientation(image)


def _stated_orientation(image: "Image") -> int:
    try:
        return int(image.getexif().get(_ORIENTATION, 1))
    except (OSError, SyntaxError, TypeError, ValueError, struct.error):
        return 0


def _fits(image: "Image", size: int) -> bool:
    return (
        image.format in _SENT_AS_IS
        and image.mode != "CMYK"
        and max(image.size) <= LONGEST_SIDE
        and size <= MOST_BYTES
        and not getattr(image, "is_animated", False)
    )


def _upright(image: "Image", orientation: int, side: int) -> "Image":
    from PIL import Image

    image.draft(None, (side, side))
    if orientation in _TURNS and image.format != "TIFF":  # Pillow turns a TIFF itself
        image = image.transpose(Image.Transpose[_TURNS[orientation]])
    if image.mode.startswith("I;16"):  # `convert` would make all but the darkest greys white
        image = image.convert("I").point(lambda value: value / 256)
    return image.convert("RGBA" if image.has_transparency_data else "RGB")


def _shrink(image: "Image", photo: bool) -> Fitted:
    """PNG keeps the text of a screenshot sharp, so JPEG is for what would be too large."""
    from PIL import Image

    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    if not photo and len((png := _saved(image, "png")).data) <= MOST_BYTES:
        return png
    flat = Image.new("RGB", image.size, "white")
    flat.paste(image, mask=image if image.mode == "RGBA" else None)
    while len((jpeg := _saved(flat, "jpeg")).data) > MOST_BYTES:
        flat = flat.reduce(2)
    return jpeg


def _saved(image: "Image", kind: str) -> Fitted:
    buffer = io.BytesIO()
    image.save(buffer, kind, quality=85, compress_level=3)
    return Fitted(f"image/{kind}", buffer.getvalue(), *image.size)
