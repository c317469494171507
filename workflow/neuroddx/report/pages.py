"""Fill in the templates. A page is one self-contained HTML file: every value is escaped, and pictures are embedded."""

import base64
import io
import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import jinja2
from PIL import Image as PillowImage

from neuroddx import __version__
from neuroddx.report.names import classifier_title, display_name, upper_first

TEMPLATES = Path(__file__).parent / "templates"
JPEG_WIDTH_PX = 1400
JPEG_QUALITY = 82
MOST_HEIGHT_TO_WIDTH = 4


@dataclass(frozen=True)
class EmbeddedFigure:
    """What a page needs of a saved figure."""

    name: str
    caption: str
    uri: str  # the PNG, as a data URI
    width_px: int  # on the page


def data_uri(content: bytes, image_format: str) -> str:
    return f"data:image/{image_format};base64,{base64.b64encode(content).decode()}"


def jpeg_uri(source: Path | PillowImage.Image, width_px: int = JPEG_WIDTH_PX) -> str:
    """A picture as a JPEG data URI, scaled down to at most `width_px`. JPEG keeps pages of brain slices small."""
    picture = PillowImage.open(source) if isinstance(source, Path) else source.copy()
    picture.thumbnail((width_px, MOST_HEIGHT_TO_WIDTH * width_px))
    stream = io.BytesIO()
    picture.save(stream, "jpeg", quality=JPEG_QUALITY)
    return data_uri(stream.getvalue(), "jpeg")


def format_number(value: str | float | None, decimals: int = 2) -> str:
    """A number for a reader: a dash if it is missing, and no decimals for an integer. Text is left as it is."""
    if isinstance(value, str):
        return value
    if value is None or not math.isfinite(value):
        return "–"
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:.{decimals}f}".replace("-", "−")


def format_percentage(percent: float | None) -> str:
    """A whole number from 1 to 99, or "<1" or ">99", since no estimate is certain enough for 0 or 100."""
    if percent is not None and percent < 1:
        return "<1"
    if percent is not None and percent > 99:
        return ">99"
    return format_number(percent, decimals=0)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["version"] = __version__
    environment.filters["number"] = format_number
    environment.filters["display_name"] = display_name
    environment.filters["classifier_title"] = classifier_title
    environment.filters["upper_first"] = upper_first
    return environment


def render(template: str, **values: object) -> str:
    """Fill in a file from `templates/`. Values are escaped in HTML templates only."""
    return _environment().get_template(template).render(**values)
