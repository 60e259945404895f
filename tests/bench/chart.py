"""Draws compare.py's result: for each model, a bar for each runtime."""

from pathlib import Path

WIDTH, MARGIN, BARS_LEFT, LONGEST_BAR, ROW, GAP = 720, 16, 230, 420, 18, 14
OURS, OTHERS, INK = "#1f6feb", "#afb8c1", "#24292f"


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y + 13:.0f}"{attributes}>{words}</text>'


def write_chart(path: Path, speeds: dict[str, dict[str, float]]) -> None:
    """`speeds` has each runtime's, as a multiple of libtensorflow's, under each model's name."""
    bold = ' font-weight="bold"'
    scale = LONGEST_BAR / max(max(own.values()) for own in speeds.values())
    shapes = [text(MARGIN, MARGIN, "Speed at batch 1, as a multiple of libtensorflow’s", bold)]
    y = MARGIN + ROW
    for model, own in speeds.items():
        y += GAP
        shapes.append(text(MARGIN, y, model, bold))
        for runtime, speed in own.items():
            colour = OURS if runtime == "tfd" else OTHERS
            shapes += [
                text(BARS_LEFT - 8, y, runtime, ' text-anchor="end"'),
                f'<rect x="{BARS_LEFT}" y="{y + 2}" width="{speed * scale:.0f}" height="{ROW - 4}"'
                f' fill="{colour}"/>',
                text(BARS_LEFT + speed * scale + 6, y, f"{speed:.1f}×"),
            ]
            y += ROW
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + MARGIN}"'
        f' font-family="sans-serif" font-size="13" fill="{INK}">',
        '<rect width="100%" height="100%" fill="white"/>',
        *shapes,
        "</svg>\n",
    ]
    path.write_text("\n".join(lines))
