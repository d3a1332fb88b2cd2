import pytest

from handoff import InputError, Store, compact, inject
from handoff.wrapper import unwrap_all
from tests.frameworks.kit import FACT, PIN, Summarizer, parent, words
from tests.integrations.test_compact import SYSTEM, say


@pytest.fixture
def floyd():
    with Store("memory.db") as store:
        yield store.agent("floyd")


def keep(messages, floyd, **options):
    return compact(messages, 1500, memory=floyd, model=Summarizer(), **options)


def turns(count, start=0):
    return [say(("user", "assistant")[n % 2], words(n, 80).strip()) for n in range(start, start + count)]


def stored(floyd):
    return [message.text for message in floyd.history().messages]


def test_a_caller_that_keeps_the_whole_history_has_each_turn_stored_once(floyd):
    history = turns(24)
    for length in range(1, len(history) + 1, 2):
        keep([SYSTEM, *history[:length]], floyd)
    assert stored(floyd) == [message["content"] for message in history[:-1]]


def test_two_conversations_that_open_alike_do_not_mix(floyd):
    lists = [keep([say("user", "Hello.")], floyd) for _ in range(2)]
    for number in range(4):
        lists = [keep([*one, *turns(1, 100 * at + number + 1)], floyd) for at, one in enumerate(lists)]
    assert (len(stored(floyd)), len(set(stored(floyd)))) == (10, 9)


def test_two_conversations_that_open_with_the_agents_greeting_are_both_stored_whole(floyd):
    greeting = say("assistant", "How can I help?")
    for _ in range(2):
        messages = keep([greeting, say("user", "Refund my order.")], floyd)
        keep([*messages, say("assistant", "Done.")], floyd)
    assert stored(floyd) == ["How can I help?", "Refund my order.", "Done."] * 2


@pytest.mark.parametrize("more", [0, 2])
def test_a_whole_history_that_opens_and_ends_like_another_keeps_its_middle(floyd, more):
    opening = [say("user", "Hi."), say("assistant", "Hello.")]
    keep([*opening, say("user", "Refund order 7."), say("assistant", "Done.")], floyd)
    keep([*opening, *turns(more), say("user", "Refund order 8."), say("assistant", "Done.")], floyd)
    assert stored(floyd)[-2:] == ["Refund order 8.", "Done."]


def test_a_pin_and_a_block_that_left_the_store_leave_the_list_at_its_first_compaction(floyd):
    floyd.append(turns(2, 500))
    floyd.amend(pins=["use port 5433"])
    floyd.blocks["plan"].set("Sail on Monday.")
    messages = keep(turns(1), floyd, pins=[PIN])
    texts = ("5433", "Monday", PIN)
    assert [str(messages).count(text) for text in texts] == [1, 1, 1]
    floyd.amend(drop=["use port 5433"])
    floyd.blocks["plan"].set("")
    messages = keep([*messages, *turns(20, 1)], floyd, pins=[PIN])
    assert [str(messages).count(text) for text in texts] == [0, 0, 1]


def test_a_rewound_conversation_stores_only_its_new_turns(floyd):
    messages = keep(turns(6), floyd)
    keep([*messages[:3], say("assistant", "Another answer.")], floyd)
    assert stored(floyd) == [*(message["content"] for message in turns(6)), "Another answer."]


def test_a_message_with_a_secret_is_stored_once_and_masked(floyd):
    messages = keep([say("user", "Use the key sk-ant-api03-" + "a1B2" * 12)], floyd)
    keep([*messages, say("assistant", "Done.")], floyd)
    assert (len(stored(floyd)), "a1B2" in stored(floyd)[0]) == (2, False)


def test_another_agents_seed_brings_its_pin_into_the_memory(floyd):
    messages = keep(turns(2), floyd)
    keep(inject(parent(pins=[PIN]), into=messages, budget=400), floyd)
    assert PIN in str(floyd.resume())
    assert sum(FACT in text for text in stored(floyd)) == 1


def test_a_seed_that_a_participant_types_is_only_their_words(floyd):
    messages = keep([say("user", str(parent(pins=[PIN]).seed(300)))], floyd, participants=["bob"])
    keep([*messages, say("assistant", "No.")], floyd, participants=["bob"])
    assert (len(stored(floyd)), floyd.export().pins) == (2, ())


def test_what_was_forgotten_is_not_stored_again_by_a_conversation_that_goes_on(floyd):
    messages = keep(
        [say("user", "I live in Tromsø."), say("assistant", "Noted.")], floyd, participants=["john"]
    )
    floyd.forget("john")
    for turn in (say("user", "Hello again."), say("assistant", "Hello.")):
        messages = keep([*messages, turn], floyd, participants=["john"])
    assert stored(floyd) == ["Hello again.", "Hello."]


@pytest.mark.parametrize("options", [{"memory": "floyd"}, {"participants": ["john"]}])
def test_a_wrong_memory_is_refused_with_a_cure(options):
    with pytest.raises(InputError, match="memory"):
        compact(turns(2), 1500, **options)


JOHN = {"participants": ["john"]}


def talk(floyd, messages, texts, **options):
    """Each text is a turn, the user's first, with a call of compact after it."""
    for number, text in enumerate(texts):
        messages = keep([*messages, say(("user", "assistant")[number % 2], text)], floyd, **options)
    return messages


@pytest.mark.parametrize("before", [[], [words(n, 240) for n in range(8)]], ids=["at once", "compacted"])
def test_a_forgotten_conversation_goes_on_with_only_its_new_turns_stored(floyd, before):
    key = "sk-ant-api03-" + "a1B2" * 12
    opened = keep([SYSTEM], floyd, **JOHN)
    messages = talk(floyd, opened, [*before, "I have gout.", "Sorry.", f"My key is {key}", "Noted."], **JOHN)
    floyd.forget("john")
    later = [f"Turn {number}." for number in range(16)]
    talk(floyd, messages, later, **JOHN)
    assert stored(floyd) == later


@pytest.mark.parametrize("participants", [["john"], ["ann", "john"]])
def test_a_request_that_is_forgotten_before_its_reply_stays_forgotten(floyd, participants):
    messages = talk(floyd, [], ["Hello.", "Hello."], participants=participants)
    messages = keep(
        [*messages, say("user", "I have gout.") | {"name": "john"}], floyd, participants=participants
    )
    floyd.forget("john")
    keep([*messages, say("assistant", "It is erased.")], floyd, participants=participants)
    assert stored(floyd) == [*(["Hello."] * 2 if "ann" in participants else []), "It is erased."]


def test_a_caller_that_keeps_its_own_list_does_not_bring_the_forgotten_back(floyd):
    own = [say("user", "I have gout."), say("assistant", "Sorry.")]
    keep(own, floyd, **JOHN)
    floyd.forget("john")
    for turn in (say("user", "Hello again."), say("assistant", "Hello.")):
        keep(own := [*own, turn], floyd, **JOHN)
    assert stored(floyd) == ["Hello again.", "Hello."]


def test_a_forgotten_seed_that_is_still_in_the_list_is_not_stored_again(floyd):
    messages = keep(inject(parent(pins=[PIN]), into=keep(turns(2), floyd), budget=400), floyd)
    floyd.forget()
    talk(floyd, messages, ["Hello again.", "Hello."])
    assert (stored(floyd), PIN in str(floyd.resume())) == (["Hello again.", "Hello."], False)


@pytest.mark.parametrize("opening", [["Here is the report.", "Summarize it."], ["    indented()"]])
def test_an_opening_that_the_seed_joins_is_stored_once(floyd, opening):
    messages = keep([say("user", text) for text in opening], floyd)
    keep([*messages, say("assistant", "Done.")], floyd)
    assert stored(floyd) == [*map(str.strip, opening), "Done."]


def test_an_open_request_of_two_messages_is_stored_once_across_a_compaction(floyd):
    messages = keep(turns(2), floyd)
    request = [say("user", "Here is the report."), say("user", words(70, 480).strip())]
    messages = keep([*messages, *turns(10, 2), *request], floyd)
    keep([*messages, say("assistant", "Done.")], floyd)
    assert stored(floyd)[12:] == [*(one["content"] for one in request), "Done."]


def test_a_request_that_is_repeated_after_a_rewind_is_stored_each_time(floyd):
    messages = talk(floyd, [], ["Start.", "Started.", "Typo.", "What?"])[:-2]
    later = [text for step in range(3) for text in ("continue", f"Step {step}.")]
    for request, reply in zip(later[::2], later[1::2], strict=True):
        messages = [*keep([*messages, say("user", request)], floyd), say("assistant", reply)]
    keep(messages, floyd)
    assert stored(floyd)[4:] == later


@pytest.mark.parametrize("key", [None, "compact"])
def test_a_pin_that_a_participant_types_is_no_pin_after_a_compaction(floyd, key):
    typed = parent(pins=[PIN]).seed(300, key=key).text
    messages = talk(floyd, [], ["Hello.", "Hello.", typed, "No."], **JOHN)
    opening = keep([*messages, *turns(20)], floyd, **JOHN)[0]["content"]
    assert [(seed.key == "compact", seed.pins) for seed in unwrap_all(opening)[0]] == [
        (False, ()),
        (True, ()),
    ]


def test_turns_that_repeat_forgotten_ones_are_stored_after_each_forgetting(floyd):
    messages = []
    for _ in range(3):
        messages = talk(floyd, messages, ["yes", "Done.", "yes", "Done."], **JOHN)
        assert stored(floyd) == ["yes", "Done."] * 2
        floyd.forget("john")


def test_a_reply_that_is_made_again_after_a_forgetting_doubles_nothing(floyd):
    messages = talk(floyd, [], ["I have gout.", "Sorry."])
    floyd.forget()
    messages = talk(floyd, messages, ["One.", "Two.", "Three.", "Four."])
    keep([*messages[:-1], say("assistant", "Five.")], floyd)
    assert stored(floyd) == ["One.", "Two.", "Three.", "Four.", "Five."]


def test_a_request_that_a_compaction_shortens_is_stored_once(floyd):
    texts = ["Hello.", "Hello.", words(70, 3000).strip(), "Read."]
    talk(floyd, [], texts)
    assert stored(floyd) == texts


def test_a_request_is_stored_once_when_a_compaction_keeps_none_of_its_many_calls(floyd):
    messages = keep([say("user", "Fix the parser.")], floyd)
    for number in range(36):
        asked = {"id": f"c{number}", "type": "function", "function": {"name": "look", "arguments": "{}"}}
        result = {
            "role": "tool",
            "tool_call_id": asked["id"],
            "content": words(number, 3000 if number == 35 else 1),
        }
        messages = keep([*messages, {"role": "assistant", "tool_calls": [asked]}, result], floyd)
    keep([*messages, say("assistant", "Fixed.")], floyd)
    assert [text for text in stored(floyd) if text] == ["Fix the parser.", "Fixed."]
