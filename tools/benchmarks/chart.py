"""Draws the ratios of the comparison as bars, on a logarithmic scale around 1."""

import math
from html import escape

LABELS, DECADE, ROW = 380, 130, 24  # Pixels.
TICKS = [0.1, 0.3, 1, 3, 10, 30, 100, 300]


def x_of(ratio: float) -> float:
    return LABELS + DECADE * math.log10(max(ratio, TICKS[0]) / TICKS[0])


def svg_of(ratios: dict[str, float]) -> str:
    bottom = ROW * (len(ratios) + 1.5)
    width = x_of(max(TICKS[-1], *ratios.values())) + 60
    shapes = ['<rect width="100%" height="100%" fill="white"/>',
              f'<text x="{x_of(1):.0f}" y="18" font-weight="bold">How many times better than Dovecot</text>']
    for tick in TICKS:
        x, colour = x_of(tick), "black" if tick == 1 else "#ddd"
        shapes += [f'<path d="M{x:.0f} {ROW + 6}V{bottom:.0f}" stroke="{colour}"/>',
                   f'<text x="{x:.0f}" y="{bottom + 16:.0f}" text-anchor="middle">{tick}</text>']
    for row, (name, ratio) in enumerate(ratios.items()):
        y, (left, right) = ROW * (row + 1.5), sorted([x_of(1), x_of(ratio)])
        colour = "#2a7ab0" if ratio >= 1 else "#c8502d"
        shapes += [f'<text x="{LABELS - 10}" y="{y + 14:.0f}" text-anchor="end">{escape(name)}</text>',
                   f'<rect x="{left:.0f}" y="{y + 2:.0f}" width="{right - left:.0f}" height="16" fill="{colour}"/>',
                   f'<text x="{right + 6:.0f}" y="{y + 14:.0f}">{ratio:.{1 if ratio < 10 else 0}f}</text>']
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{bottom + 26:.0f}" '
                      'font-family="sans-serif" font-size="13">', *shapes, "</svg>", ""])
