"""Drawing a chart as SVG, with pygal. The page's own style sheet colours it, so that it can be light or dark."""

import math
from typing import Any
from xml.etree.ElementTree import Element

from bot.sessions.archive.dashboard.charts import Chart

WIDTH = 380
HEIGHT = 210
FONT_SIZE = 12
MAX_DATE_LABELS = 4
FEW_LABELS = 12


def draw_chart(chart: Chart, labels: list[str]) -> str:
    """Draw a chart as an `svg` element with no script, style or link. Its series are the classes `serie-0` and on."""
    import pygal  # Only the process that makes a dashboard needs it.

    options: dict[str, Any] = {
        "width": WIDTH,
        "height": HEIGHT,
        "margin": 4,
        "margin_right": 14,
        "js": [],
        "css": [],
        "style": pygal.style.Style(label_font_size=FONT_SIZE, major_label_font_size=FONT_SIZE),
        "show_legend": False,
        "disable_xml_declaration": True,
        "x_labels": labels,
        "x_labels_major": _choose_shown_labels(labels),
        "show_minor_x_labels": False,
        "truncate_label": -1,
        "min_scale": 2,
        "max_scale": 6,
        "value_formatter": lambda value: _format_tick(chart, value),
    }
    if chart.is_percent:
        dot_size = 4 if len(labels) <= FEW_LABELS else 2.5
        drawing = pygal.Line(range=(0, 100), y_labels=range(0, 101, 25), dots_size=dot_size, **options)
    elif all(float(value or 0).is_integer() for series in chart.series for value in series.values):
        drawing = pygal.StackedBar(order_min=0, **options)
    else:
        drawing = pygal.StackedBar(**options)
    for series in chart.series:
        points = [
            {"value": value, "label": f"{label}, {series.name}: {chart.format_value(value)}"}
            for label, value in zip(labels, series.values, strict=True)
        ]
        drawing.add(series.name, points)
    drawing.add_xml_filter(lambda root: _fit_into_page(root, chart))
    return str(drawing.render(is_unicode=True))


def _choose_shown_labels(labels: list[str]) -> list[str]:
    """Choose a few evenly spaced labels. The first and the last are left out, since the edges would cut them."""
    step = math.ceil((len(labels) - 1) / MAX_DATE_LABELS)
    return labels[1:-1:step]


def _format_tick(chart: Chart, value: float) -> str:
    number = f"{value:,.6f}".rstrip("0").rstrip(".")
    before, _, rest = chart.value_format.partition("{")
    return before + number + rest.partition("}")[2]


def _fit_into_page(root: Element, chart: Chart) -> Element:
    """Remove what pygal adds for a file of its own and for its script, and name the picture for screen readers."""
    for parent in list(root.iter()):
        for child in list(parent):
            is_comment = not isinstance(child.tag, str)
            if is_comment or child.tag in ("defs", "desc") or child.get("class") in ("background", "tooltip"):
                parent.remove(child)
    for title in root.findall("title"):
        root.remove(title)
    for name in ("id", "xmlns"):
        root.attrib.pop(name, None)
    root.attrib.update({"role": "img", "aria-label": f"{chart.title}. {chart.unit}."})
    return root
