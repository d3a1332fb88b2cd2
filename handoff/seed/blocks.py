"""Memory blocks in a seed."""

from collections.abc import Sequence

from handoff import lines, tokens
from handoff.document import Block
from handoff.seed.draft import Draft

_FOREMOST = 2  # The persona, and the person being spoken to.
_LEAST = 60  # Tokens. A block is left out rather than cut shorter.


def _fair_limit(sizes: Sequence[int], room: int) -> int:
    """The most that any one may take, if the small ones stay whole and the large ones share the rest."""
    for taken, size in enumerate(sorted(sizes)):
        if size > (even := room // (len(sizes) - taken)):
            return even
        room -= size
    return max(sizes, default=0)


def add_blocks(draft: Draft, blocks: Sequence[Block]) -> list[str]:
    """The sections of the first blocks that fit. One that is too long keeps its start and its end."""
    foremost, others = blocks[:_FOREMOST], blocks[_FOREMOST:]
    held = min(sum(len(block.text) // 3 + 10 for block in others), draft.left // 4)
    with draft.at_most(draft.left - held):
        sections = _add(draft, foremost)
    return sections + _add(draft, others)


def _add(draft: Draft, blocks: Sequence[Block]) -> list[str]:
    blocks = blocks[: max(draft.left, 0) // 8]
    sizes = [tokens.count(lines.block_section(block.key, block.text)) + 2 for block in blocks]
    limit = max(_fair_limit(sizes, draft.left), min(_LEAST, draft.left))
    sections = []
    for block, size in zip(blocks, sizes, strict=True):
        room = limit - tokens.count(lines.block_section(block.key, "")) - 4
        if size > limit and room < 10:
            continue
        section = lines.block_section(
            block.key, block.text if size <= limit else tokens.ends(block.text, room)
        )
        if draft.pay(section, 2):
            sections.append(section)
    return sections
