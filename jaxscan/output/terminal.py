"""Styled lines to a string. The user's text goes to rich as `Text`, never as markup."""

from collections.abc import Iterable, Sequence

Line = Sequence[tuple[str, str]]  # pieces of text, each with a rich style
SEVERITY_STYLES = {"error": "bold red", "warning": "bold yellow"}


def to_text(lines: Iterable[Line], *, colour: bool) -> str:
    if not colour:
        return "".join("".join(text for text, _ in line).rstrip() + "\n" for line in lines)
    from rich.console import Console
    from rich.text import Text

    console = Console(force_terminal=True, soft_wrap=True)
    with console.capture() as captured:
        console.print(Text("\n").join(Text.assemble(*line) for line in lines))
    return captured.get()


def aligned(rows: Sequence[Sequence[str]], styles: Sequence[str] = ()) -> list[Line]:
    """A table without borders, so that no path is cut or wrapped. Numbers go to the right."""
    columns = list(zip(*rows, strict=True))
    widths = [max(map(len, column)) for column in columns]
    numeric = [all(cell.replace(",", "").isdigit() for cell in column) for column in columns]
    styles = [*styles, *[""] * len(columns)]
    return [
        [
            ((cell.rjust(width) if is_number else cell.ljust(width)) + "  ", style)
            for cell, width, is_number, style in zip(row, widths, numeric, styles, strict=False)
        ]
        for row in rows
    ]
