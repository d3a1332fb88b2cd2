"""The order of claim on a seed's budget."""

from handoff import tokens
from handoff.seed import excerpts, ledger, story, tail
from handoff.seed.blocks import BLOCKS_SHARE, add_blocks
from handoff.seed.brief import add_brief
from handoff.seed.draft import Draft
from handoff.seed.rules import HEADING_TOKENS, add_rules
from handoff.wrapper import quote


def _model_share(draft: Draft, has_task: bool) -> int:
    """A third, or a sixth beside a task; more of a large budget, or where there is nothing to quote."""
    document = draft.index.document
    share = draft.budget // (6 if has_task else 3) + max(draft.budget - 2000, 0) // 6 + 1
    if document.messages is None:
        share = max(share, draft.budget // 2)
    written = [source.brief for source in document.sources] + [n.text for n in document.nodes if not n.layer]
    return min(share, sum(len(text) for text in written) // 3, draft.left * 3 // 4)


def fill(draft: Draft, task: str | None, include_system: bool) -> None:
    """Spend what the wrapper, the pins and the task have left."""
    sources = draft.index.document.sources
    each = draft.budget // len(sources)
    passages = excerpts.task_passages(draft.index, task) if task else []
    hits = [draft.index.units[passage.start].message for passage in passages[:8]]

    # An agent's last steps say where the work stands; people's last words are mostly farewells.
    has_agent = bool(draft.index.requests)

    add_rules(draft)
    with draft.at_most(draft.share(BLOCKS_SHARE)):
        draft.blocks = add_blocks(draft, draft.index.document.blocks)
    for source in sources:
        tail.add_anchors(draft, source, each)
    if include_system:
        _add_system(draft)

    reserve = _model_share(draft, bool(passages))
    with draft.at_most(max(draft.left - reserve - draft.budget // 20, draft.left // 4)):
        ledger.add_essentials(draft)
        for source in sources:
            tail.add_recent(draft, source, each, each // (12 if has_agent and not passages else 25))
        with draft.at_most(min(draft.share(1 / 10 if passages else 1 / 5), draft.left // 2)):
            ledger.add_requests(draft, task)
        with draft.at_most(draft.share(1 / 8)):
            ledger.add_given(draft)
    for number, source in enumerate(sources):
        limit = reserve // len(sources)
        with draft.at_most(draft.left // (len(sources) - number)):
            limit -= add_brief(draft, number, source, limit * 2 // 3)
            story.add_story(draft, source, limit, hits)
    with draft.at_most(min(draft.share(1 / 8), draft.left // (4 if passages else 2))):
        ledger.add_actions(draft)
    with draft.at_most(draft.left * 9 // 10):
        excerpts.add_for_task(draft, passages)
    with draft.at_most(draft.left // 3):
        ledger.add_details(draft)
    with draft.at_most(draft.left // 3):
        ledger.add_essentials(draft)
        ledger.add_requests(draft, task)
    excerpts.add_missed(draft)

    # What the excerpts could not use goes to the rest of the ledger, and then to the tail.
    ledger.add_given(draft)
    ledger.add_essentials(draft)
    ledger.add_actions(draft)
    ledger.add_finished_todos(draft)
    ledger.add_details(draft)
    for source in sources * 2:  # The first round frees tokens for the second.
        tail.extend(draft, source, each)
    ledger.drop_repeated_values(draft)


def _add_system(draft: Draft) -> None:
    prompts = "\n\n".join(dict.fromkeys(s.system for s in draft.index.document.sources if s.system))
    limit = draft.share(1 / 3)
    if (
        prompts
        and limit > 20
        and draft.pay(text := quote(tokens.ends(prompts, limit * 4 // 5)), HEADING_TOKENS)
    ):
        draft.system = text
