"""The README's chart: errors and time of each detector, as two columns of bars in SVG."""

ROW, TOP, BAR = 26, 62, 210
OURS, THEIRS, INK = "#0b7a5b", "#9aa5b1", "#24292f"


def draw(title, rows):
    """`rows` maps a detector to (percent right, microseconds)."""
    height = TOP + ROW * len(rows) + 8
    columns = (
        (150, "Wrong text, % (less is better)", {n: 100 - right for n, (right, _) in rows.items()}),
        (440, "Time a call, µs (less is better)", {n: spent for n, (_, spent) in rows.items()}),
    )
    parts = [f'<rect width="720" height="{height}" fill="#fff" rx="6"/>', _text(12, 24, title, 600)]
    for left, heading, values in columns:
        parts.append(_text(left, 50, heading))
        for number, (name, value) in enumerate(values.items()):
            top, width = TOP + ROW * number, max(BAR * value / max(values.values()), 1.5)
            colour, weight = (OURS, 600) if name == "ungarble" else (THEIRS, 400)
            shown = (
                f"{value:.2f}" if value < 1 else f"{value:.1f}" if value < 100 else f"{value:.0f}"
            )
            parts += [
                _text(12, top + 13, name, weight) if left == columns[0][0] else "",
                f'<rect x="{left}" y="{top}" width="{width:.1f}" height="17" fill="{colour}"/>',
                _text(left + width + 6, top + 13, shown, weight),
            ]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 {height}" width="720"'
        f' font-family="sans-serif" font-size="13" fill="{INK}">\n'
        + "\n".join(filter(None, parts))
        + "\n</svg>\n"
    )


def _text(x, y, words, weight=400):
    return f'<text x="{x:.0f}" y="{y}" font-weight="{weight}">{words}</text>'
