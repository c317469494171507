"""Self-contained HTML. Every value is escaped, and a page may load nothing from anywhere."""

import base64
import io
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
from PIL import Image

from neuroddx import __version__
from neuroddx.report.names import readable


@dataclass(frozen=True)
class Picture:
    name: str
    caption: str
    uri: str
    width: int


def data_uri(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def photo_uri(source: Path | Image.Image, width: int = 1400) -> str:
    picture, stream = Image.open(source) if isinstance(source, Path) else source.copy(), io.BytesIO()
    picture.thumbnail((width, 4 * width))
    picture.save(stream, "jpeg", quality=82)
    return data_uri(stream.getvalue(), "jpeg")


def number(value: Any, digits: int = 2) -> str:
    if isinstance(value, str):
        return value
    if value is None or not math.isfinite(value):
        return "–"
    return f"{value:,}" if isinstance(value, int) else f"{value:.{digits}f}".replace("-", "−")


def render(template: str, **values: Any) -> str:
    html = template.endswith(".html")
    loader = jinja2.FileSystemLoader(Path(__file__).parent / "templates")
    environment = jinja2.Environment(
        loader=loader, autoescape=html, undefined=jinja2.StrictUndefined, trim_blocks=not html
    )
    environment.filters |= {"number": number, "readable": readable}
    return environment.get_template(template).render(version=__version__, **values)
