"""Export a parent once, and start three children with different tasks.

Set HANDOFF_MODEL to choose the summarizer. With none set, the embedded model runs.
"""

from pathlib import Path

from handoff import export, inject

TASKS = [
    "Fix the pick-up time in the reminder email for the Lisbon shop.",
    "Draft the apology to the customers who were emailed twice.",
    "Explain to a reviewer why the Redis lock was dropped.",
]

parent = export(Path(__file__).with_name("history.json"), pins=["Do not deploy to production."])

for number, task in enumerate(TASKS, 1):
    # No model runs here. The result is a message list, ready for any chat API.
    child = inject(
        parent, into=[{"role": "system", "content": "You are a careful engineer."}], budget=1000, task=task
    )
    print(f"----- Child {number} -----\n{child[-1]['content']}\n")
