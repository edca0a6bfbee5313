"""The one self-contained HTML page that holds a report's sections."""

import base64

from jinja2 import Environment, PackageLoader, StrictUndefined

from ...task.study import Section

MARK = b"default-src 'none'; img-src data:; media-src data:;"
"""What tells our pages from the user's own."""


def embedded(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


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
