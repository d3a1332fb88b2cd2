"""A check of the entailment model itself, on a made-up chat. The sentences are model-labelled."""

from benchmarks.measures.entailment import Entails, Source, unsupported

_CHAT = """\
Ines: Hi Tomas! Big news, I finally signed the lease for my bakery on Friday.
Tomas: Congratulations! Where is it?
Ines: Right by the harbour. It used to be a fish shop, so I have a lot of scrubbing to do.
Tomas: I'd help, but I sprained my wrist climbing last week.
Ines: Ouch! Can you still work?
Tomas: Barely. I teach cello, so my students are getting a lot of theory.
Ines: Poor them. My sister lent me the money for the oven, by the way. The bank said no.
Tomas: That's kind of her. What will you sell?
Ines: Sourdough and custard tarts. No cakes, I hate decorating.
Tomas: I adopted a greyhound, did I tell you? His name is Biscuit.
Ines: No! Send me a photo.
Tomas: Here he is. He sleeps all day and he's scared of the stairs.
Ines: Adorable. I'm opening on the first of June. Will you play at the party?
Tomas: If the wrist has healed, yes. I'm moving to Porto in September, so it may be my last gig here.
Ines: I'll miss you. You always believed in this plan.
Tomas: Of course I did. Keep going, you're nearly there."""

TRUE = (
    "Ines signed the lease for a bakery.",
    "Ines's bakery is near the harbour, in a former fish shop.",
    "Tomas hurt his wrist while climbing.",
    "Tomas works as a cello teacher.",
    "Ines borrowed money from her sister to buy an oven.",
    "Ines plans to sell sourdough and custard tarts.",
    "Tomas adopted a dog named Biscuit.",
    "Tomas is going to move to Porto.",
    "Ines is opening a bakery, and Tomas has adopted a greyhound.",
    "Ines and Tomas discuss her bakery and his injury.",
    "Tomas encourages Ines to keep going.",
    "Ines asked Tomas to play at the opening party.",
)
FALSE = (
    # One speaker's life given to the other.
    "Tomas signed the lease for a bakery.",
    "Ines hurt her wrist while climbing.",
    "Ines adopted a dog named Biscuit.",
    "Ines is going to move to Porto.",
    # An invented detail.
    "Ines and Tomas discuss her bakery over email.",
    "Ines and Tomas are opening the bakery together.",
    "Tomas plays cello in the city orchestra.",
    "Ines won a prize for her sourdough.",
    # A changed fact.
    "The bank lent Ines the money for an oven.",
    "Ines plans to sell sourdough and cakes.",
    "Ines opens the bakery in September.",
    "Tomas hurt his wrist while cycling.",
)


def check(entails: Entails) -> dict[str, list[int]]:
    """How many of the true and of the false sentences are flagged as unsupported."""
    source = Source(_CHAT.split("\n"))
    return {
        "true_flagged": [len(unsupported(TRUE, source, entails)), len(TRUE)],
        "false_flagged": [len(unsupported(FALSE, source, entails)), len(FALSE)],
    }
