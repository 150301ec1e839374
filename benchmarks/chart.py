"""`python -m benchmarks.chart` draws docs/speed.svg from the Sync and Async columns of docs/speed.md."""

import re
from collections.abc import Iterator
from html import escape

from .environments import ROOT
from .workloads import MAX_RATIO

PAGE, PICTURE = ROOT / "docs/speed.md", ROOT / "docs/speed.svg"
COLOURS = {"Sync": "#e08a1e", "Async": "#2a6fb0"}
LEFT, SCALE, TOP, ROW = 330, 420, 60, 24


def rows(page: str) -> Iterator[tuple[str, dict[str, float]]]:
    """A cell's ratio is its last number."""
    for table in re.findall(r"(?m)(?:^\|.*\n)+", page):
        head, _, *body = ([cell.strip(" *") for cell in line.split("|")[1:-1]] for line in table.splitlines())
        for cells in body if head[1:3] == [*COLOURS] else ():
            ratios = {
                mode: float(cell.split()[-1].strip("*")) for mode, cell in zip(COLOURS, cells[1:], strict=False) if cell
            }
            yield cells[0].replace("`", ""), ratios


def drawn(page: str) -> str:
    found = list(rows(page))
    width, bottom = LEFT + SCALE + 50, TOP + ROW * len(found)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {bottom + 10}">',
        "<style>svg {font: 12px sans-serif}</style>",
        '<rect width="100%" height="100%" fill="#fff"/>',
        '<text x="10" y="22" font-size="15" font-weight="bold">CPU time, as a share of the fastest peer\'s</text>',
    ]
    for number, (mode, colour) in enumerate(COLOURS.items()):
        parts.append(f'<text x="{10 + 70 * number}" y="46" fill="{colour}">■ {mode}</text>')
    for ratio, label in ((1 / 3, "goal"), (MAX_RATIO, "half"), (1, "fastest peer")):
        x = LEFT + SCALE * ratio
        parts.append(f'<path d="M{x} {TOP - 8}V{bottom}" stroke="#999" stroke-dasharray="4 3"/>')
        parts.append(f'<text x="{x}" y="46" text-anchor="middle" fill="#555">{label}</text>')
    for number, (title, ratios) in enumerate(found):
        top = TOP + ROW * number
        parts.append(f'<text x="{LEFT - 8}" y="{top + 13}" text-anchor="end">{escape(title)}</text>')
        for place, (mode, ratio) in enumerate(ratios.items()):
            y, length = top + 9 * place, round(SCALE * ratio)
            parts.append(f'<rect x="{LEFT}" y="{y}" width="{length}" height="8" fill="{COLOURS[mode]}"/>')
            parts.append(f'<text x="{LEFT + length + 4}" y="{y + 8}" font-size="9">{ratio:.2f}</text>')
    return "\n".join([*parts, "</svg>\n"])


if __name__ == "__main__":
    PICTURE.write_text(drawn(PAGE.read_text("utf-8")), "utf-8")
