"""Positions for libcst nodes, found by following their tokens through the original text.

libcst's own positions cost twice as much as parsing, and describe regenerated code, which drifts
wherever its round trip is inexact. The visitor meets tokens in source order anyway, so it takes
each word, bracket and operator from this cursor; commas and the like are simply passed over.
"""


class Cursor:
    def __init__(self, text: str, position: int = 0) -> None:
        self.text = text
        self.position = position

    def take(self, token: str) -> int:
        """Move past the next `token` outside a comment, and return where it starts."""
        text, position = self.text, self.position
        start = text.index(token, position)
        while start > position and (comment := text.find("#", position, start)) >= 0:
            position = text.index("\n", comment)
            start = text.index(token, position)
        self.position = start + len(token)
        return start

    def take_in_string(self, token: str) -> None:
        """Like `take`, where `#` starts no comment."""
        self.position = self.text.index(token, self.position) + len(token)
