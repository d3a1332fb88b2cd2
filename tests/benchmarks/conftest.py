import json

import pytest


@pytest.fixture
def sample():
    """A conversation in LoCoMo's layout, too long for a 2,000-token seed. Its one fact comes first."""
    small_talk = [
        {
            "speaker": ("Ines", "Tomas")[n % 2],
            "text": f"The weather on day {n} was grey and rather windy here.",
        }
        for n in range(200)
    ]
    return {
        "conversation": {
            "speaker_a": "Ines",
            "speaker_b": "Tomas",
            "session_10": small_talk,
            "session_10_date_time": "2:00 pm on 9 May, 2023",
            "session_2": [{"speaker": "Tomas", "text": "I adopted a greyhound called Biscuit."}],
            "session_2_date_time": "1:00 pm on 8 May, 2023",
        },
        "qa": [
            {"question": "What did Tomas adopt?", "answer": "a greyhound", "category": 4},
            {"question": "When did Tomas adopt?", "answer": "a greyhound", "category": 2},
            {"question": "What does Ines bake?", "answer": "custard tarts", "category": 1},
            {"question": "What did Ines adopt?", "category": 5},
        ],
    }


@pytest.fixture
def data(tmp_path, sample):
    folder = tmp_path / "data"
    (folder / "corpus" / "locomo").mkdir(parents=True)
    (folder / "corpus" / "locomo" / "talk.json").write_text(json.dumps(sample))
    return folder
