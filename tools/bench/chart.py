# SPDX-License-Identifier: GPL-2.0
"""An SVG bar chart of each measure as a multiple of the baseline's."""

from collections.abc import Iterator
from html import escape

from .plan import BASELINE, BASICS, BIG_HOST, TARGETS
from .results import Results

_TITLES = {"lone": "Lone RPCs for the same instructions, on six CPUs",
           "clock": "Speed by the emulated guest's clock, with default settings",
           "instructions": "I/Os for the same instructions, on one CPU",
           "speed": "Throughput by the wall clock, with the range of the runs"}
# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = {"ours": "#0072b2", BASELINE: "#555555", "raised": "#aaaaaa", "tcp": "#e69f00",
            "our-client": "#56b4e9", "our-server": "#009e73"}
_OTHER_COLOUR = "#cc79a7"
_WIDTH, _LEFT, _BARS_LEFT, _BARS_WIDTH = 760, 12, 290, 410
_ROW, _GAP, _HEADING = 14, 9, 34


def _text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(text)}</text>'


def _line(x1: float, y1: float, x2: float, y2: float, style: str = "") -> str:
    return f'<path d="M{x1:.1f} {y1:.1f}L{x2:.1f} {y2:.1f}" stroke="black" {style}/>'


def _groups(results: Results, measure: str) -> Iterator[tuple[str, dict[str, list[float]]]]:
    """Each load's bars: the least, the median and the most.  Raw verbs would dwarf them."""
    loads = results.loads(measure)
    chosen = TARGETS[measure] if measure in BIG_HOST else BASICS
    for load in [each for each in loads if each in chosen] or loads:
        if baseline := results.get(measure, load, BASELINE, "iops"):
            yield load, {
                name: [v / baseline.median for v in (min(f.runs), f.median, max(f.runs))]
                for name in results.contenders(measure)
                if name != "verbs" and (f := results.get(measure, load, name, "iops"))}


def _bar(y: float, name: str, values: list[float], scale: float) -> list[str]:
    least, median, most = (_BARS_LEFT + scale * value for value in values)
    middle = y + _ROW / 2 - 1
    return [_text(_BARS_LEFT - 6, y + _ROW - 4, name, 'text-anchor="end"'),
            f'<rect x="{_BARS_LEFT}" y="{y}" width="{median - _BARS_LEFT:.1f}" '
            f'height="{_ROW - 2}" fill="{_COLOURS.get(name, _OTHER_COLOUR)}"/>',
            *([_line(least, middle, most, middle)] if least < most else []),
            _text(most + 5, y + _ROW - 4, f"{values[1]:.2f}")]


def draw(results: Results) -> str | None:
    """There is no chart without the baseline."""
    shapes: list[str] = []
    y = 0
    for measure, title in _TITLES.items():
        if not (groups := dict(_groups(results, measure))):
            continue
        scale = _BARS_WIDTH / max(bar[-1] for bars in groups.values() for bar in bars.values())
        shapes.append(_text(_LEFT, y + _HEADING - 12, f"{title} ({BASELINE} = 1, more is better)",
                            'font-size="14" font-weight="bold"'))
        top = y = y + _HEADING
        for load, bars in groups.items():
            shapes.append(_text(_LEFT, y + _ROW - 4, load, 'font-weight="bold"'))
            for name, values in bars.items():
                shapes += _bar(y, name, values, scale)
                y += _ROW
            y += _GAP
        shapes.append(_line(_BARS_LEFT + scale, top, _BARS_LEFT + scale, y - _GAP,
                            'stroke-dasharray="2 3" opacity="0.5"'))
    if not shapes:
        return None
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{y}" '
        'font-family="sans-serif" font-size="11">',
        '<rect width="100%" height="100%" fill="white"/>', *shapes, "</svg>\n"])
