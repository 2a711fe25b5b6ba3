"""Rebuilds docs/report.svg, the picture in docs/usage.md, from a real run on the demo project."""

import io
import os
import re
import subprocess
import sys
from pathlib import Path

from rich.console import Console
from rich.text import Text

REPOSITORY = Path(__file__).parent.parent
ARGUMENTS = "report", "--select", "class-name-for-self,state-lost,key-reuse"


def main() -> None:
    done = subprocess.run(
        [sys.executable, "-m", "jaxscan", *ARGUMENTS],
        cwd=REPOSITORY / "fixtures" / "demo",
        env=os.environ | {"FORCE_COLOR": "1", "NO_COLOR": "", "TERM": "xterm-256color"},
        capture_output=True,
        text=True,
    )
    if done.returncode != 1:
        sys.exit(f"expected findings, and got:\n{done.stdout}{done.stderr}")
    # The findings and the closing lines, without the table between them.
    *findings, _, closing = done.stdout.split("\n\n")
    console = Console(record=True, width=120, file=io.StringIO())
    console.print(Text.from_ansi("\n\n".join([*findings, closing.rstrip()])))
    picture = console.export_svg(title="jaxscan " + " ".join(ARGUMENTS))
    # rich links to web fonts, which a picture in a README may not load.
    picture = re.sub(r"\s*@font-face \{.*?\}", "", picture, flags=re.DOTALL)
    (REPOSITORY / "docs" / "report.svg").write_text(picture, "utf-8")


if __name__ == "__main__":
    main()
