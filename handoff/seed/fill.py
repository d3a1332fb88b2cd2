"""The order of claim on a seed's budget. ``policy.py`` has the shares."""

from collections.abc import Callable, Sequence

from handoff import lines, tokens
from handoff.document import Source
from handoff.seed import ledger, policy, related, tail
from handoff.seed.blocks import add_blocks
from handoff.seed.brief import dated_brief
from handoff.seed.draft import Draft
from handoff.seed.policy import HEADING_TOKENS, Emphasis, Shares
from handoff.seed.request import BankSection, SeedRequest
from handoff.seed.rules import add_rules
from handoff.seed.story import add_story
from handoff.wrapper import quote

_LEAST_WEIGHT = 0.15  # Of an agent that has nothing to do with the task.
_MISSES = 5


def fill(draft: Draft, request: SeedRequest, frame_tokens: int) -> None:
    """Spend what the wrapper, the pins and the task have left. ``frame_tokens`` leaves the task out."""
    filler = _Filler(draft, request)
    store, task = request.store, request.task if filler.emphasis.search else None
    add_rules(draft)
    before_blocks = draft.on_trial()
    filler.add_blocks(policy.BLOCKS)
    if request.include_system:
        _add_system_prompt(draft)
    _add_banks(draft, store.sections if store else ())

    if task:
        # This part must not depend on the task, not even on its length.
        share = policy.BEFORE_THE_TASK if filler.has_full_briefs else policy.BEFORE_THE_TASK_IF_THIN
        whole, spent = draft.budget - frame_tokens, filler.start - draft.left
        filler.add_core(whole - spent, (whole - spent) * share / filler.emphasis.search**0.5)
        ledger.add_what_is_always_kept(draft, filler.shares, filler.emphasis.ledger)
        shared = frame_tokens + filler.start - draft.left
        most = (
            draft.left * policy.RELATED_BESIDE_A_STORY
            if filler.tells_a_story
            else shared * policy.RELATED_TO_SHARED
        )
        with draft.at_most(most):
            related.add_related(draft, task, store.found if store else None)
    else:
        asked = store.question if store and filler.emphasis.search else None
        held = draft.share(policy.RELATED_TO_A_QUESTION * filler.emphasis.search) if asked else 0
        with draft.at_most(draft.left - held):
            filler.add_core(draft.left, draft.left)
        if store and asked:
            with draft.at_most(held):
                related.add_related(draft, asked, store.found, prose_only=True)
    if filler.tells_a_story or not task:
        filler.spend_the_rest()
        filler.lengthen_blocks(before_blocks)


class _Filler:
    def __init__(self, draft: Draft, request: SeedRequest) -> None:
        self.draft, self.start, self.sources = draft, draft.left, draft.record.document.sources
        self.emphasis = request.store.emphasis if request.store else Emphasis()
        self.weights = _weigh_sources(draft, request)
        self.has_full_briefs = all(map(self.has_a_full_brief, self.sources))
        self.tells_a_story = any(map(self.needs_a_story, self.sources))
        self.shares = policy.BESIDE_A_FULL_BRIEF if self.has_full_briefs else policy.BESIDE_A_THIN_BRIEF
        self._blocks_cost = 0

    def budget_of(self, source: Source) -> int:
        return int(self.draft.budget * self.weights[source.start] / sum(self.weights.values()))

    def has_a_full_brief(self, source: Source) -> bool:
        return bool(source.briefs and self.emphasis.episodic and source.briefs[0].is_full)

    def needs_a_story(self, source: Source) -> bool:
        """Whether its brief is thin, or was written for a far smaller budget."""
        if not self.has_a_full_brief(source):
            return True
        return self.budget_of(source) > source.briefs[0].budget * policy.OUTGROWN

    def shares_of(self, source: Source) -> Shares:
        return policy.BESIDE_A_FULL_BRIEF if self.has_a_full_brief(source) else policy.BESIDE_A_THIN_BRIEF

    def share_among(self, sources: Sequence[Source], add: Callable[[Source], object]) -> None:
        """Each gets its weight's share of what those before it left."""
        waiting = sum(self.weights[source.start] for source in sources)
        for source in sorted(sources, key=lambda source: self.weights[source.start]):
            with self.draft.at_most(self.draft.left * self.weights[source.start] / waiting + 1e-6):
                add(source)
            waiting -= self.weights[source.start]

    def add_blocks(self, share: float) -> None:
        draft, before = self.draft, self.draft.left
        with draft.at_most(draft.share(share)):
            draft.blocks = add_blocks(draft, draft.record.document.blocks)
        self._blocks_cost = before - draft.left

    def lengthen_blocks(self, before_blocks: Draft) -> None:
        """Blocks get the room that a short history leaves."""
        if (
            self.draft.record.document.blocks
            and self.draft.left > self.draft.budget * policy.SPARE_FOR_BLOCKS
        ):
            before_blocks.left = self._blocks_cost + self.draft.left
            self.draft.blocks = add_blocks(before_blocks, self.draft.record.document.blocks)
            self.draft.left = before_blocks.left

    def add_core(self, free: int, limit: float) -> None:
        """The last messages, the briefs and the ledger's essentials, in ``limit`` of the ``free`` tokens.

        A history that fits whole may take more, as a task then needs no passages.
        """
        draft, before = self.draft, self.draft.left
        scale = min(limit / max(free, 1), 1)
        if len(self.sources) > 1 and not self.has_full_briefs:  # Many agents' last words could take it all.
            with draft.at_most(draft.share(self.shares.changed_files * self.emphasis.ledger)):
                ledger.add_changed_files(draft)
        if self.emphasis.recent:

            def add_anchors(source: Source) -> None:
                tail.add_anchors(
                    draft, source, int(self.budget_of(source) * scale**0.5), self.shares_of(source)
                )

            self.share_among(self.sources, add_anchors)
            limit -= before - draft.left
            self.share_among(self.sources, lambda source: self._add_if_short(source, free))
        with draft.at_most(limit):
            if self.emphasis.episodic:
                self.share_among(self.sources, self._add_what_followed_the_brief)
            self._add_briefs_and_essentials(scale)

    def _add_what_followed_the_brief(self, source: Source) -> None:
        """A stored agent goes on talking after its brief is written."""
        if source.briefs_end is not None and not self.needs_a_story(source):
            with self.draft.at_most(self.draft.left * policy.AFTER_THE_BRIEF):
                if not tail.add_whole_history(self.draft, source, self.draft.left, since=source.briefs_end):
                    add_story(self.draft, source, since=source.briefs_end)

    def _add_if_short(self, source: Source, free: int) -> None:
        share = policy.WHOLE_HISTORY if self.has_a_full_brief(source) else policy.WHOLE_BESIDE_A_THIN_BRIEF
        limit = int(free * share * self.budget_of(source) / self.draft.budget)
        trial = self.draft.on_trial()
        if self.draft.record.has_all_of(source) and tail.add_whole_history(trial, source, limit):
            # It must not crowd out a full brief, or what earlier seeds handed down, which is in no message.
            spare, trial.left = trial.left, self.draft.left
            ledger.add_essentials(trial, self.shares_of(source), self.emphasis.ledger)
            full_brief = tokens.count(source.briefs[0].text) if self.has_a_full_brief(source) else 0
            if self.draft.left - trial.left <= spare - max(spare * policy.LEAST_BRIEF, full_brief):
                tail.add_whole_history(self.draft, source, limit)

    def _add_briefs(self, draft: Draft, limit: int) -> None:
        sources = [source for source in self.sources if source.briefs and self.emphasis.episodic]
        waiting = sum(self.weights[source.start] for source in sources)
        for source in sorted(sources, key=lambda source: self.weights[source.start]):
            heading = HEADING_TOKENS + tokens.count(source.name) * (len(self.sources) > 1)
            room = int(limit * self.weights[source.start] / waiting + 1e-6) - heading
            if not self.has_a_full_brief(source):
                room = min(room, int(self.budget_of(source) * policy.THIN_BRIEF))
            text, before = dated_brief(draft, source, room), draft.left
            if text and draft.pay(text, heading):
                draft.briefs[source.start] = text
            limit, waiting = limit - (before - draft.left), waiting - self.weights[source.start]
        ledger.find_in_briefs(draft)
        draft.left -= policy.MARK_TOKENS * len(draft.in_briefs)

    def _add_briefs_and_essentials(self, scale: float) -> None:
        """The brief's room and the ledger's cost depend on each other, so trial runs settle both."""
        draft, emphasis = self.draft, self.emphasis.ledger * scale**0.5
        room = draft.left
        for _ in range(2 if self.emphasis.episodic and any(source.briefs for source in self.sources) else 0):
            trial = draft.on_trial()
            self._add_briefs(trial, room)
            trial.left = draft.left
            ledger.add_essentials(trial, self.shares, emphasis)
            room = min(
                room,
                max(
                    trial.left - policy.MARK_TOKENS * len(trial.in_briefs),
                    int(draft.left * policy.LEAST_BRIEF),
                ),
            )
        self._add_briefs(draft, room)
        ledger.add_essentials(draft, self.shares, emphasis)

    def spend_the_rest(self) -> None:
        """Old notes are no filler beside a full brief: they would bring back what was superseded."""
        draft, emphasis = self.draft, self.emphasis
        thin = [source for source in self.sources if self.needs_a_story(source)]
        for source in thin if emphasis.recent else ():
            shares, budget = policy.BESIDE_A_THIN_BRIEF, self.budget_of(source)
            with draft.at_most(min(budget * shares.records, draft.left * policy.RECORDS_OF_THE_REST)):
                tail.add_results(draft, source, records_only=True)
            tail.add_recent_turns(draft, source, int(budget * shares.recent_turns * emphasis.recent**2))
        if emphasis.episodic:
            self.share_among(thin, lambda source: add_story(draft, source))
        ledger.drop_what_is_quoted(draft)
        if emphasis.ledger:
            ledger.add_changed_files(draft)
            ledger.add_given_values(draft, ids_only=not thin)
            ledger.add_open_todos(draft, current_only=not thin)
        if emphasis.recent:
            self.share_among(self.sources, lambda source: tail.lengthen_anchors(draft, source))
            self.share_among(self.sources, lambda source: tail.add_results(draft, source, records_only=True))
        if emphasis.ledger and thin:
            ledger.add_failures(draft)
        if emphasis.recent:
            self.share_among(self.sources, lambda source: tail.add_results(draft, source))
            if not emphasis.episodic:
                self.share_among(
                    self.sources, lambda source: tail.add_recent_turns(draft, source, draft.left)
                )
        if emphasis.ledger and thin:
            ledger.lengthen_last_request(draft)


def _weigh_sources(draft: Draft, request: SeedRequest) -> dict[int, float]:
    """Each source's claim on the budget, by its first message.

    Merged agents are equal, unless a task bears more on some. Of a store's, the later count for more.
    """
    sources = draft.record.document.sources
    weights = [1.0] * len(sources)
    if request.store:
        weights = [1 / (len(sources) - at) for at in range(len(sources))]
    elif request.task and len(sources) > 1:
        weights = [_LEAST_WEIGHT + one for one in related.relevance_of_sources(draft, request.task)]
    return {source.start: weight for source, weight in zip(sources, weights, strict=True)}


def _add_system_prompt(draft: Draft) -> None:
    prompts = "\n\n".join(dict.fromkeys(one.system for one in draft.record.document.sources if one.system))
    limit = draft.share(policy.SYSTEM_PROMPT) * 4 // 5  # Marking each line as quoted takes the rest.
    if (
        prompts
        and limit > 2 * HEADING_TOKENS
        and draft.pay(text := quote(tokens.ends(prompts, limit)), HEADING_TOKENS)
    ):
        draft.system = text


def _add_banks(draft: Draft, sections: Sequence[BankSection]) -> None:
    free = draft.left
    for section in sections:
        taken, misses = list[str](), 0
        with draft.at_most(free * section.share):
            for line in section.lines:
                if draft.pay(line, 1 if taken else tokens.count(lines.heading(section.title)) + 2):
                    taken.append(line)
                elif (misses := misses + 1) == _MISSES:
                    break
        if taken:
            draft.banks[section.title] = taken
