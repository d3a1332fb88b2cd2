"""A text as it would be seen: without colour, escapes or line numbers. Secrets are looked for in that."""

import re
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator

Span = tuple[int, int]

_DISGUISE = re.compile(
    r"\x1b\[[\d;?]{0,30}[A-Za-z]|\\\\{0,7}(?:u001[bB]|x1[bB]|033|e)\[[\d;?]{0,30}[A-Za-z]"
    r"|\u200b|\u200c|\u200d|\u2060|\ufeff|\xad|\r(?=\n)|\\\r?\n"
    r"|\\\\{0,7}(?P<escape>[nt\"'/]|r(?=\\+n)|u00[23][0-9a-fA-F])"
    r"|%(?P<percent>2[2Ff]|3[ADFadf]|40)|&(?P<entity>quot|amp|#39|lt|gt);"
    r"|\n {0,8}\d{1,6}(?P<line_number>→|\t)"
)
_STANDS_FOR = {"n": "\n", "t": "\t", "r": "", "quot": '"', "amp": "&", "#39": "'", "lt": "<", "gt": ">"}


class PlainText:
    """``text`` and its ``lower`` case are of one length, and ``locate`` leads back to the original."""

    def __init__(self, original: str) -> None:
        self._starts, self._ends, self._shifts = array("q"), array("q"), array("q", [0])
        self.text = _DISGUISE.sub(self._undisguise, original)
        self.lower = self.text.replace("İ", "I").lower()  # The one letter whose lower case is longer.

    def locate(self, span: Span) -> Span:
        """Where a span lies in the original. Colour around it stays outside."""
        start, end = span
        before_start, before_end = bisect_right(self._ends, start), bisect_left(self._starts, end)
        return start + self._shifts[before_start], end + self._shifts[before_end]

    def find_lines(self, *words: str) -> Iterator[Span]:
        """The lines that hold any of these lower-case words. Looking only there keeps patterns quick."""
        lines = set()
        for word in words:
            end = 0
            while (found := self.lower.find(word, end)) >= 0:
                end = self.find_line_end(found + len(word))
                lines.add((self.lower.rfind("\n", 0, found) + 1, end))
        return iter(sorted(lines))

    def find_line_end(self, position: int) -> int:
        end = self.text.find("\n", position)
        return len(self.text) if end < 0 else end

    def lines_after(self, end: int) -> Iterator[Span]:
        while end < len(self.text):
            start, end = end + 1, self.find_line_end(end + 1)
            yield start, end

    def _undisguise(self, found: re.Match[str]) -> str:
        if found["line_number"]:
            plain = "\n"
        elif code := found["percent"] or (found["escape"] or "")[3:]:
            plain = chr(int(code, 16))
        else:
            name = found["escape"] or found["entity"] or ""
            plain = _STANDS_FOR.get(name, name)
        start = found.start() - self._shifts[-1]
        self._starts.append(start)
        self._ends.append(start + len(plain))
        self._shifts.append(self._shifts[-1] + len(found[0]) - len(plain))
        return plain
