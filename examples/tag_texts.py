"""From raw text to a saved model, and from that file to the tags of one new text."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import ilf

PHRASES = {
    "billing": ["I was charged twice", "the invoice is wrong", "my card was declined"],
    "login": ["I cannot sign in", "my password is refused", "the account is locked"],
    "urgent": ["we need this today", "please hurry", "it blocks the whole team"],
}
SMALL_TALK = ["hello", "thanks", "kind regards", "good morning", "since the update", "as before"]

# All that a service needs. It runs in a process of its own, which has only the file.
SERVICE = """
import sys
import ilf

model = ilf.load_model(sys.argv[1])
print(model.predict_tags(sys.argv[2])[0])
"""


def synthetic_tickets(n_rows: int) -> pd.DataFrame:
    """A text for each row, and its tags joined by semicolons."""
    rng = np.random.default_rng(0)
    rows = []
    for _ in range(n_rows):
        tags = sorted(rng.choice(list(PHRASES), rng.integers(1, 3), replace=False))
        phrases = [*(rng.choice(PHRASES[tag]) for tag in tags), *rng.choice(SMALL_TALK, 3)]
        rows.append({"text": ", ".join(rng.permutation(phrases)), "tags": ";".join(tags)})
    return pd.DataFrame(rows)


def main() -> None:
    tickets = synthetic_tickets(400)
    model = ilf.ILFClassifier().fit(tickets["text"], tickets["tags"])
    text = "Hello, I was charged twice. Please hurry!"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "tickets.ilf"
        ilf.save_model(model, path)
        command = [sys.executable, "-c", SERVICE, path, text]
        print(text, subprocess.run(command, capture_output=True, text=True, check=True).stdout)


if __name__ == "__main__":
    main()
