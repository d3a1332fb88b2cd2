import json

from benchmarks import recall


def test_recall_is_the_share_of_the_evidence_that_is_found(data, sample, capsys):
    talk = sample["conversation"]
    talk["session_10"] = talk["session_10"][:40]
    for session in (2, 10):
        for number, turn in enumerate(talk[f"session_{session}"], 1):
            turn["dia_id"] = f"D{session}:{number}"
    sample["qa"] = [
        {"question": "Which greyhound?", "evidence": ["D2:1"], "category": 4},
        {"question": "Who is Biscuit?", "evidence": ["D2:1; D10:30"], "category": 1},
        {"question": "Who bakes?", "evidence": ["D2:1"], "category": 5},
        {"question": "Who sings?", "evidence": [], "category": 3},
    ]
    (data / "corpus" / "locomo" / "talk.json").write_text(json.dumps(sample))
    recall.main(["--data", str(data), "--embedders"])
    place = {"database": "sqlite", "search": "words", "group": "held out"}
    expected = {"conversations": 1, "questions": 2, "recall@5": 0.75, "recall@10": 0.75}
    assert json.loads(capsys.readouterr().out) == place | expected
