"""Taking out of a summary the paths, identifiers, numbers and quotes that are not in its source.

This cannot catch a wrong relation between true things, or a lost "not".
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date
from decimal import Decimal
from functools import cached_property

from handoff import tokens
from handoff.citations import CITATION
from handoff.search.words import terms
from handoff.summary import numbers
from handoff.text import LEANS, identifiers, normal, sentences

INVENTED = "[not in the source]"

_SMALL_COUNT = 20
_NEAR_DAYS = 62  # As far as "last month" or "in a few weeks" reaches.
_MOSTLY_TRUE = 0.6  # A sentence with a masked value stays if the source has this share of its words.
_CLOSE_PARAPHRASE = 0.75
_SHORT_INSTRUCTION = 8  # Words.
_YEARS_AGO = re.compile(r"\byears?\b|\bdecade")
_ASIDE = re.compile(rf" ?\([^()]*{re.escape(INVENTED)}[^()]*\)")
_SHORT_HASH = re.compile(r"[0-9a-f]{7,16}")
_PLURAL_NAME = re.compile(r"([A-Z][A-Za-z]*[a-z])s")
_FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*[a-z]\b")
_LIST_NUMBER = re.compile(r"^\W*\d{1,3}[.)] ")
_QUOTE = re.compile(
    r'"([^"]+)"|“([^”]+)”|「([^」]+)」|(?<!\w)[\'‘]((?:[^\'’]|[\'’](?=\w))+)[\'’](?!\w)|`(?P<code>[^`]+)`'
)
_SPEECH = re.compile(r'(?<![^\s(\[])"[^\s"][^"]*"|“[^”]+”|「[^」]+」')  # Not the inches of 5" and 7".
_SPEAKS = r"(?:said|says?|saying|repl\w+|answer\w*|approv\w+|confirm\w*|agree\w*|respond\w*|wrote|told)\b"
_USER_BEFORE = re.compile(
    rf"\b(?:user|customer|human)(?:\W{{0,3}}:\W*|\b(?:(?!assistant|agent)[^\"“]){{0,60}}\b{_SPEAKS}[^\"“]{{0,30}})$",
    re.IGNORECASE,
)
_USER_AFTER = re.compile(rf"\W*(?:(?:the )?user {_SPEAKS}|{_SPEAKS} the user)", re.IGNORECASE)
_LABEL = re.compile(r"[-*\s]*[^\W\d][\w ]{0,30}\**:\**(?= )")


def _is_a_word(value: str) -> bool:
    """STATUS and JavaScript look like identifiers, but are words that a writer may bring."""
    is_common = value.isalpha() and (tokens.is_one_token(value.lower()) or tokens.count(value.lower()) == 1)
    return is_common or bool(re.fullmatch(r"[A-Z][a-z]+\.js", value))


def _only_letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.lower())


class Evidence:
    """What a summary may draw on: the text that the model read, and what the users said in it."""

    def __init__(self, source: str, *user_words: str) -> None:
        self._source = CITATION.sub("", source)
        self._lowered = self._source.lower().replace("\\n", "\n")
        self._said_by_users = user_words  # Joined on demand: a split message makes many of these.

    @cached_property
    def _words(self) -> str:
        return normal(self._lowered) + normal(self._source)

    @cached_property
    def _user_words(self) -> str:
        return normal(" ".join(self._said_by_users))

    @cached_property
    def _amounts(self) -> set[Decimal | str]:
        return set(numbers.stated(numbers.ISO_DATE.sub("", self._lowered)))

    @cached_property
    def _numbers(self) -> set[Decimal | str]:
        """The amounts, the parts of versions and dates, and the years around the messages."""
        steps = range(-30, 6) if _YEARS_AGO.search(self._lowered) else (-1, 0, 1)
        years = {day.year + step for day in self._times for step in steps}
        return self._amounts | set(map(Decimal, [*re.findall(r"[0-9]{1,30}", self._source), *years]))

    @cached_property
    def _times(self) -> set[date]:
        """The days on which the messages were written, as the view and the notes' headings give them."""
        found: set[date] = set()
        for heading in re.findall(r"^\[\d{4}-[\d to-]+\]", self._source, re.MULTILINE):
            with suppress(ValueError):
                found.update(map(date.fromisoformat, heading[1:-1].split(" to ")))
        return found

    @cached_property
    def _terms(self) -> set[str]:
        return set(terms(self._source))

    def share_known(self, text: str) -> float:
        """How many of the words in ``text`` the source has, as a share."""
        own = terms(text)
        return sum(term in self._terms for term in own) / len(own) if own else 0.0

    @cached_property
    def _days(self) -> set[numbers.Day]:
        return {
            numbers.day_of(found) for pattern in numbers.DATES for found in pattern.finditer(self._source)
        }

    def _has_day(self, day: numbers.Day) -> bool:
        """Whether the source states this date, or a word like "tomorrow" or "last week" could mean it."""
        if day.year is None or day.year in self._numbers:
            for other in self._days:
                if other[1:] == day[1:] and (None in (other.year, day.year) or other.year == day.year):
                    return True
        for known in self._times:
            with suppress(ValueError):
                if abs((date(day.year or known.year, day.month, day.day) - known).days) <= _NEAR_DAYS:
                    return True
        return False

    def says(self, words: str) -> bool:
        return words in self._words

    def _has_whole(self, value: str) -> bool:
        """Whether the source has ``value``, give or take its dashes and a version's "v"."""
        runs = re.findall(r"[a-z]+|\d+|[^a-z\d_-]", re.sub(r"^v(?=\d)", "", value.lower()))
        start = r"(?<![a-z0-9])v?" if value[0].isalnum() else ""
        return bool(re.search(rf"{start}{'[_-]*'.join(map(re.escape, runs))}(?![a-z0-9])", self._lowered))

    def _has(self, value: str) -> bool:
        if self._has_whole(value):
            return True
        if (plural := _PLURAL_NAME.fullmatch(value)) and self._has_whole(plural[1]):
            return True
        if _SHORT_HASH.fullmatch(value) and re.search(rf"\b{value}[0-9a-f]+\b", self._lowered):
            return True
        if "://" in value and not self._has_whole(value.split("/")[2] or value):
            return False  # An address whose host the source never names.
        # A folder that the source names, and a file that it names apart.
        folder, _, name = value.rpartition("/")
        if folder and "." in name and self._has_whole(name) and self._has_whole(folder.lstrip("./") or name):
            return True
        # "Foo.bar_baz", "foo.py:42" and "AB12/CD34" join things that the source may give apart.
        is_path = bool(re.search(r"\.[a-z]{1,4}$", value)) or value.startswith("/")
        parts = re.split(
            r":|#L?" if is_path else r":|#L?|/|\.(?=\w{5})|(?<=\d)-(?=\d)|-(?=[a-z]{3,}$)", value
        )
        return len(parts) > 1 and all(
            p.isdigit() or p.isalpha() or not p or self._has_whole(p) for p in parts
        )

    def known_end_of(self, path: str) -> str | None:
        """The folders and file name that the source does give, of a path whose start the model guessed."""
        steps = [] if "://" in path else path.split("/")
        ends = ("/".join(steps[start:]) for start in range(1, len(steps) - 1))
        return next((end for end in ends if end.strip("/") and self._has_whole(end)), None)

    def _is_quoted_truly(self, quote: re.Match[str], words: str) -> bool:
        quoted = quote[quote.lastindex or 0]
        parts = re.findall(r"\w+", quoted) if quote["code"] else re.split(r"…|\.\.\.", quoted)
        return all(
            normal(part) in (normal(""), normal("none"))
            or normal(part) in words
            or (not part.isascii() and _only_letters(part) in _only_letters(words))
            or (quote["code"] and _is_a_word(part))
            for part in parts
        )

    def _words_behind(self, quote: re.Match[str]) -> str:
        """A quotation that is given to the user must be in a user's turn."""
        sentence = quote.string
        is_users = _USER_BEFORE.search(sentence[: quote.start()]) or _USER_AFTER.match(sentence, quote.end())
        return self._user_words if is_users and not quote["code"] else self._words

    def without_loose_quotes(self, sentence: str) -> str:
        """Words that are close to the source's, such as with a typo mended, stay, but not as a quotation."""

        def loosened(quote: re.Match[str]) -> str:
            quoted, words = quote[quote.lastindex or 0], self._words_behind(quote)
            if quote["code"] or self._is_quoted_truly(quote, words):
                return quote[0]
            own = terms(quoted)
            known = self._terms if words is self._words else set(terms(words))
            is_close = len(own) > 1 and sum(term in known for term in own) >= len(own) * _CLOSE_PARAPHRASE
            return quoted if is_close else quote[0]

        return _QUOTE.sub(loosened, sentence)

    def invented_quotes(self, sentence: str) -> Iterator[str]:
        for quote in _QUOTE.finditer(sentence):
            if not quote["code"] and not self._is_quoted_truly(quote, self._words_behind(quote)):
                yield quote[quote.lastindex or 0]

    def inventions(self, sentence: str) -> Iterator[str]:
        sentence = _LIST_NUMBER.sub("", CITATION.sub("", sentence))
        yield from self.invented_quotes(sentence)
        for quote in (quote for quote in _QUOTE.finditer(sentence) if quote["code"]):
            if not self._is_quoted_truly(quote, self._words):
                yield quote["code"]
        # A timestamp or a dated file name is one value, whose rest would match nothing without its date.
        dated = (found[0] for found in identifiers(sentence) if numbers.ISO_DATE.search(found[0]))
        for value in sorted(dated, key=len, reverse=True):
            if not numbers.ISO_DATE.fullmatch(value) and self._has_whole(value):
                sentence = re.sub(rf"{re.escape(value)}(?![\w:-]|\.\w)", " ", sentence)
        for pattern in numbers.DATES:
            sentence = pattern.sub(
                lambda found: " " if self._has_day(numbers.day_of(found)) else found[0], sentence
            )
        yield from (found[0] for found in numbers.ISO_DATE.finditer(sentence))
        for found in identifiers(sentence):
            value = found[0].lstrip("#$")
            if not value.isdigit() and not _is_a_word(value) and not self._has(value):
                yield value
        yield from (flag for flag in _FLAG.findall(sentence) if flag.lower() not in self._lowered)
        for found in numbers.NUMBER.finditer(sentence):
            before, after = (
                sentence[found.start() - 1 : found.start()],
                sentence[found.end() : found.end() + 1],
            )
            is_amount = before in ("$", "€", "£", "#") or after == "%"
            is_count = found[0].isdigit() and int(found[0]) <= _SMALL_COUNT and not is_amount
            known = self._amounts if is_amount else self._numbers
            if not is_count and known.isdisjoint(numbers.readings(found)) and not self._has_longer(found[0]):
                yield found[0]

    def _has_longer(self, number: str) -> bool:
        """Whether this is "3.11" for the source's "3.11.7", or "31.5" for its "31.52"."""
        if "." in number and re.search(rf"(?<![\d.]){re.escape(number)}\.\d", self._source):
            return True
        if not re.fullmatch(r"\d{1,9}\.\d{1,6}", number):
            return False
        half = Decimal("0.5").scaleb(-len(number.partition(".")[2]))
        return any(isinstance(one, Decimal) and abs(one - Decimal(number)) <= half for one in self._amounts)


def _mend_sentence(sentence: str, masked: str, evidence: Evidence, is_leaned_on: bool) -> str:
    """What stays of a sentence with an invented value.

    The rest of it stays if the source bears it out, or if the next sentence would otherwise pass to another
    subject. An invented quotation otherwise takes its sentence with it.
    """
    shorter = _ASIDE.sub("", masked)
    if INVENTED not in shorter:
        return shorter
    rest = CITATION.sub("", shorter).replace(INVENTED, "")
    is_borne_out = len(terms(rest)) > 2 and evidence.share_known(rest) >= _MOSTLY_TRUE
    has_false_quote = any(evidence.invented_quotes(sentence))
    return shorter if (is_borne_out and not has_false_quote) or is_leaned_on else ""


def _sentences_with_whole_quotes(line: str) -> list[str]:
    """A quotation of several sentences stays in one, as neither half of it could be checked alone."""
    quoted = [found.span() for found in _SPEECH.finditer(line)]
    spans: list[tuple[int, int]] = []
    for sentence in sentences(line):
        start = line.index(sentence, spans[-1][1] if spans else 0)
        goes_on = any(opens < start < closes for opens, closes in quoted)
        spans.append((spans.pop()[0] if goes_on else start, start + len(sentence)))
    return [line[start:end] for start, end in spans]


def _repeats(words: str, instruction: str) -> bool:
    """A short instruction, such as a focus, is also the subject of sentences that say more."""
    is_long = len(instruction.split()) > _SHORT_INSTRUCTION
    return instruction in words and (is_long or len(terms(words.replace(instruction, " "))) < 3)


def verify(text: str, evidence: Evidence, instructions: Sequence[str] = ()) -> tuple[str, tuple[str, ...]]:
    """The text that holds, and the sentences that were dropped or mended, with their invented values masked.

    A sentence that repeats one of our ``instructions`` is no part of the history and goes too.
    """
    ours = [normal(sentence) for text in instructions for sentence in sentences(text)]
    ours = [sentence for sentence in ours if len(sentence.split()) > 2 and not evidence.says(sentence)]
    lines, dropped = [], []
    for line in text.split("\n"):
        # A quotation may hold several sentences, so quotation marks are settled for the whole line.
        found, kept = _sentences_with_whole_quotes(evidence.without_loose_quotes(line)), []
        for sentence, following in zip(found, [*found[1:], ""], strict=False):
            if invented := sorted(set(evidence.inventions(sentence)), key=len, reverse=True):
                values = "|".join(rf"(?<!\d){re.escape(value)}(?!\d)" for value in invented)
                dropped.append(re.sub(values, INVENTED, sentence))
                masked = re.sub(values, lambda found: evidence.known_end_of(found[0]) or INVENTED, sentence)
                sentence = (
                    _mend_sentence(sentence, masked, evidence, bool(LEANS.match(following)))
                    if masked != sentence
                    else ""
                )
            words = normal(sentence)
            if sentence and not any(_repeats(words, instruction) for instruction in ours):
                kept.append(sentence)
        label = _LABEL.match(line)
        if (
            kept
            and label
            and not kept[0].startswith(label[0].strip())
            and not any(evidence.inventions(label[0]))
        ):
            kept.insert(0, label[0].strip())  # "Dead ends:" outlives its first sentence.
        if kept and CITATION.sub("", " ".join(kept)).strip():
            lines.append(line[: len(line) - len(line.lstrip(" "))] + " ".join(kept))
    return "\n".join(lines), tuple(dropped)
