"""Fitting an image to what the model's API takes. Pillow is loaded only when someone sends one."""

import io

from bot.errors import Problem

MAX_SIDE_PIXELS = 2_000
"""The API refuses more once a request holds over 20 images, and the model sees little more anyway."""
MAX_BYTES = 600_000
MAX_PIXELS = 50_000_000
FORMATS = ("PNG", "JPEG", "GIF", "WEBP")


def is_image(data: bytes) -> bool:
    return data.startswith((b"\x89PNG", b"\xff\xd8\xff", b"GIF8")) or (data[:4], data[8:12]) == (b"RIFF", b"WEBP")


def shrink_image(data: bytes) -> tuple[str, bytes]:
    """Return an image's media type and bytes: as they are if it is small, and otherwise scaled down as a JPEG."""
    from PIL import Image, ImageOps

    too_many_pixels = Problem(f"It has over {MAX_PIXELS // 10**6} million pixels. Send a smaller one.")
    try:
        with Image.open(io.BytesIO(data), formats=FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise too_many_pixels
            image.load()
            if len(data) <= MAX_BYTES and max(image.size) <= MAX_SIDE_PIXELS and image.format in FORMATS:
                return f"image/{image.format.lower()}", data
            upright = ImageOps.exif_transpose(image).convert("RGBA")
    except Image.DecompressionBombError:
        raise too_many_pixels from None
    except (OSError, SyntaxError, ValueError):
        raise Problem("The image is damaged. Send it again, or describe it.") from None
    side = MAX_SIDE_PIXELS
    while True:
        upright.thumbnail((side, side))
        scaled = io.BytesIO()
        on_white = Image.new("RGB", upright.size, "white")
        on_white.paste(upright, mask=upright)
        on_white.save(scaled, "JPEG", quality=85)
        if scaled.tell() <= MAX_BYTES:
            return "image/jpeg", scaled.getvalue()
        side = max(upright.size) * 3 // 4
