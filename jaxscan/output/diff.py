"""A patch that `git apply` accepts. It is made of bytes, so encodings and line ends survive."""

import difflib
import io
import os
import re

from jaxscan.output.common import shown_path


def _label(side: str, path: str) -> bytes:
    name = os.fsencode(f"{side}/{shown_path(path)}")
    escaped = re.sub(rb'[\x00-\x1f"\\]', lambda match: b"\\%03o" % ord(match[0]), name)
    if escaped != name:
        return b'"' + escaped + b'"'
    return name + b"\t" if b" " in name else name


def patch(path: str, before: bytes, after: bytes) -> bytes:
    # To git, only a line feed ends a line, and a link's content is the name that it points to.
    path = os.path.realpath(path) if os.path.islink(path) else path
    old, new = io.BytesIO(before).readlines(), io.BytesIO(after).readlines()
    lines = difflib.diff_bytes(difflib.unified_diff, old, new, _label("a", path), _label("b", path))
    ending = b"\n\\ No newline at end of file\n"
    return b"".join(line if line.endswith(b"\n") else line + ending for line in lines)
