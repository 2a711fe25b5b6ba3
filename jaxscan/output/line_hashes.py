"""The fingerprint by which GitHub's code scanning recognises an alert from one run to the next.

It is computed as GitHub's `upload-sarif` action does, which warns about any other value: from the
first 100 UTF-16 units at the start of a line, without blanks, and a count of equal lines so far.
"""

import re
from collections import Counter
from collections.abc import Collection

_WINDOW = 100
_BASE = 37
_END_OF_FILE = "\uffff"


def line_hashes(source: bytes, wanted: Collection[int]) -> dict[int, str]:
    """For each of the `wanted` line numbers, its `primaryLocationLineHash`."""
    text = re.sub(r"\r\n?", "\n", source.decode(errors="replace"))
    text = re.sub(r"[ \t]+", "", text) + _END_OF_FILE + "\0" * _WINDOW
    seen: Counter[bytes] = Counter()
    hashes = {}
    for number, start in enumerate([0, *(end.end() for end in re.finditer("\n", text))], 1):
        window = text[start : start + _WINDOW].encode("utf-16-be")[: 2 * _WINDOW]
        seen[window] += 1
        if number in wanted:
            value = 0
            for high, low in zip(window[::2], window[1::2], strict=True):
                value = value * _BASE + (high << 8 | low)
            hashes[number] = f"{value % 2**64:x}:{seen[window]}"
    return hashes
