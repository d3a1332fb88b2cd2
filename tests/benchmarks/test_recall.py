import json

from benchmarks import recall


def test_recall_is_the_share_of_the_evidence_that_is_found(data, sample, tmp_path):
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
    (data / "locomo" / "talk.json").write_text(json.dumps(sample))
    figures = tmp_path / "results.json"
    recall.main(["--data", str(data), "--results", str(figures), "--embedders"])
    expected = {"conversations": 1, "questions": 2, "recall@5": 0.75, "recall@10": 0.75}
    assert json.loads(figures.read_text())["recall"] == {"sqlite": {"words": {"held out": expected}}}
