"""A patch that `git apply` accepts. It is made of bytes, so encodings and line ends survive."""

import difflib
import io
import os
import re

from jaxscan.output.common import shown_path


def _label(side: str, path: str, folder: str) -> bytes:
    name = os.fsencode(f"{side}/{shown_path(path, folder)}")
    escaped = re.sub(rb'[\x00-\x1f"\\]', lambda match: b"\\%03o" % ord(match[0]), name)
    if escaped != name:
        return b'"' + escaped + b'"'
    return name + b"\t" if b" " in name else name


def patch(path: str, before: bytes, after: bytes, folder: str) -> bytes:
    """It is to be applied in `folder`, which holds the real file at `path`."""
    # To git, only a line feed ends a line.
    old, new = io.BytesIO(before).readlines(), io.BytesIO(after).readlines()
    labels = _label("a", path, folder), _label("b", path, folder)
    lines = difflib.diff_bytes(difflib.unified_diff, old, new, *labels)
    ending = b"\n\\ No newline at end of file\n"
    return b"".join(line if line.endswith(b"\n") else line + ending for line in lines)
