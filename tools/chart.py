"""A bar chart as SVG, for the README."""
from html import escape

WIDTH, LEFT, RIGHT, TOP, ROW = 700, 190, 60, 44, 34


def bar_chart(title: str, bars: dict[str, tuple[float, list[float]]]) -> str:
    """Each bar has a name, a length, and the single values behind that length. A line marks the length 1."""
    scale = (WIDTH - LEFT - RIGHT) / max(max(values) for _, values in bars.values())
    bottom = TOP + ROW * len(bars)
    shapes = [
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="12" y="24" font-weight="bold">{escape(title)}</text>',
    ]
    for row, (name, (length, values)) in enumerate(bars.items()):
        middle = TOP + ROW * row + ROW // 2
        shapes.append(f'<text x="{LEFT - 10}" y="{middle + 5}" text-anchor="end">{escape(name)}</text>')
        shapes.append(f'<rect x="{LEFT}" y="{middle - 11}" width="{length * scale:.0f}" height="22" fill="#8cb8dc"/>')
        shapes += [f'<circle cx="{LEFT + value * scale:.0f}" cy="{middle}" r="3" fill="#17405f"/>' for value in values]
        shapes.append(f'<text x="{WIDTH - 12}" y="{middle + 5}" text-anchor="end">{length:.{1 if length >= 3 else 2}f}</text>')
    shapes.append(f'<path d="M{LEFT + scale:.0f} {TOP}V{bottom}" stroke="#555" stroke-dasharray="3"/>')
    shapes.append(f'<text x="{LEFT + scale:.0f}" y="{bottom + 16}" text-anchor="middle">LLVM 22</text>')
    frame = f'width="{WIDTH}" height="{bottom + 28}" font-family="sans-serif" font-size="13"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>', *shapes, "</svg>\n"])
