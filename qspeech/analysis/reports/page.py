"""A report's parts, and the one self-contained HTML page that holds them."""

import base64
import io
from dataclasses import dataclass, field

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from .tables import Table


def embedded(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


@dataclass
class Picture:
    caption: str
    figure: Figure
    audio: bytes | None = None
    """A WAV file that goes with it."""

    @property
    def png(self) -> bytes:
        file = io.BytesIO()
        self.figure.savefig(file, format="png")
        return file.getvalue()


@dataclass
class Section:
    title: str
    tables: list[Table] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    drawings: list[str] = field(default_factory=list)
    matrix: Table | None = None
    """Counts, which are shaded by their share of each row."""


def render(title: str, subtitle: str, sections: list[Section]) -> str:
    environment = Environment(
        loader=PackageLoader("qspeech.analysis.reports", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.filters["embedded"] = embedded
    return environment.get_template("page.html").render(
        title=title, subtitle=subtitle, sections=sections
    )
