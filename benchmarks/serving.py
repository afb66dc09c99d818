"""What it costs to serve a model and to decode for F1, in CPU time beside scikit-learn.

python benchmarks/serving.py [serving] [decoding] --real FOLDER [--release FOLDER]

The peer is a logistic regression per label, for goemotions on TF-IDF of words and pairs. Each
model is timed in a process of its own, and they take turns. ``--release`` names a checkout, as in
beside_release.py, and adds its columns.
"""

import argparse
import pickle
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from beside_release import HERE, run_in
from common import cpu_seconds, print_header, print_row
from prediction_sets import splits
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline

N_TEXTS = 1000
N_ROUNDS = 5

_FIT = """
import pickle, sys, ilf
X, Y = pickle.load(open(sys.argv[1], "rb"))
ilf.save_model(getattr(ilf, sys.argv[2])(random_state=0).fit(X, Y), sys.argv[3])
print("null")
"""
_LOAD_ILF = """
import json, pickle, sys, time, ilf
model = ilf.load_model(sys.argv[1])
"""
_LOAD_PEER = """
import json, pickle, sys, time
model = pickle.load(open(sys.argv[1], "rb"))
"""
#: The best of some calls for all texts, and the median over single ones.
_SERVE = """
texts = pickle.load(open(sys.argv[2], "rb"))
model.predict_proba(texts[:1])
from_start = time.process_time()
def timed(some):
    start = time.process_time()
    model.predict_proba(some)
    return time.process_time() - start
every = min(timed(texts) for _ in range(4))
one = sorted(timed([text]) for text in texts[:41])[20]
print(json.dumps([every, one, from_start]))
"""
#: The time includes the distribution. The memory is the decoder's, beyond its result.
_DECODE = """
import tracemalloc
from sklearn.metrics import f1_score
X, Y = pickle.load(open(sys.argv[2], "rb"))
model.predict_distribution(X[:5]).decode("f1")
model.predict_distribution(X[:5]).decode("f1")
times = []
while len(times) < 3 and sum(times) < 3:
    start = time.process_time()
    sets = model.predict_distribution(X).decode("f1")
    times.append(time.process_time() - start)
def megabytes(n_rows):
    p = model.predict_distribution(X[:n_rows])
    tracemalloc.start()
    n_bytes = p.decode("f1").nbytes
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return (peak - n_bytes) / 1e6
memory = [megabytes(len(Y) // 4), megabytes(len(Y))] if sys.argv[3] else []
print(json.dumps([min(times), f1_score(Y, sets, average="samples", zero_division=1), memory]))
"""


class Case(NamedTuple):
    name: str
    classifier: str
    X: Any
    Y: np.ndarray
    X_test: Any
    Y_test: np.ndarray


class Decoded(NamedTuple):
    seconds: float
    f1: float
    megabytes: list[float]


def pickled(value: Any, path: Path) -> Path:
    path.write_bytes(pickle.dumps(value))
    return path


def fitted_in(checkout: Path, case: Case, path: Path) -> Path:
    """The file of a model that this checkout has fitted."""
    training = pickled((case.X, case.Y), path.with_suffix(".pickle"))
    run_in(checkout, _FIT, training, case.classifier, path)
    return path


def per_label() -> OneVsRestClassifier:
    return OneVsRestClassifier(LogisticRegression(solver="liblinear"))


def serving(real: Path, release: Path | None, folder: Path) -> None:
    """On goemotions. Each figure is the median of the rounds."""
    split = next(splits("goemotions", real))
    case = Case(
        name="goemotions",
        classifier="ILFClassifier",
        X=split.X,
        Y=split.Y.to_numpy(),
        X_test=split.X_test["text"][:N_TEXTS].tolist(),
        Y_test=split.Y_test[:N_TEXTS].to_numpy(),
    )
    words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
    peer = make_pipeline(words, per_label()).fit(case.X["text"], case.Y)
    texts = pickled(case.X_test, folder / "texts.pickle")
    runs = [
        (HERE, _LOAD_ILF + _SERVE, fitted_in(HERE, case, folder / "now.ilf")),
        (HERE, _LOAD_PEER + _SERVE, pickled(peer, folder / "peer.pickle")),
    ]
    header = ["predict_proba", "ilf, ms", "scikit-learn, ms", "ratio"]
    if release:
        runs.append((release, _LOAD_ILF + _SERVE, fitted_in(release, case, folder / "old.ilf")))
        header += ["release, ms", "speed-up"]
    rounds = [
        [run_in(checkout, program, model, texts) for checkout, program, model in runs]
        for _ in range(N_ROUNDS)
    ]
    milliseconds = 1000 * np.median(rounds, axis=0)
    print_header(header)
    for k, title in enumerate([f"{N_TEXTS:,} texts", "one text", "import, load and one text"]):
        own = milliseconds[0, k]
        row = [title, own, milliseconds[1, k], own / milliseconds[1, k]]
        if release:
            row += [milliseconds[2, k], milliseconds[2, k] / own]
        print_row(row, 2)


def decoding_cases() -> list[Case]:
    """bibtex's first fold; and synthetic labels that are linear in X and share a latent factor."""
    split = next(splits("bibtex"))
    Y = split.Y.to_numpy()
    cases = [Case("bibtex", "ILFClassifier", split.X, Y, split.X_test, split.Y_test.to_numpy())]
    for n_labels in 12, 120:
        rng = np.random.default_rng(0)
        X = rng.normal(size=(4000, 20))
        logits = X @ rng.normal(size=(20, n_labels)) * 0.3 + 1.3 * rng.normal(size=(4000, 1)) - 0.5
        Y = (logits > rng.logistic(size=logits.shape)).astype(np.uint8)
        name = f"synthetic, {n_labels} labels"
        cases.append(Case(name, "JointClassifier", X[:2000], Y[:2000], X[2000:], Y[2000:]))
    return cases


def thresholded(case: Case) -> Decoded:
    """The peer, at the one threshold that suits the test rows best, which favours it."""
    peer = per_label().fit(case.X, case.Y)
    seconds = min(cpu_seconds(lambda: peer.predict_proba(case.X_test))[0] for _ in range(3))
    probabilities = peer.predict_proba(case.X_test)
    scores = [
        f1_score(case.Y_test, probabilities > threshold, average="samples", zero_division=1)
        for threshold in np.arange(0.05, 0.55, 0.05)
    ]
    return Decoded(seconds, max(scores), [])


def decoding(release: Path | None, folder: Path) -> None:
    """The release's own model is also decoded by today's code, which shows the decoder alone."""
    header = ["F1 decoding", "ilf, ms a row", "ratio to the peer", "ilf's F1", "the peer's"]
    header += ["MB, a quarter of the rows", "MB, all rows"]
    if release:
        header += ["speed-up", "the release's F1", "its model: speed-up", "its model: F1 now"]
    print_header(header)
    for case in decoding_cases():
        test = pickled((case.X_test, case.Y_test), folder / "test.pickle")
        model = fitted_in(HERE, case, folder / "now.ilf")
        own = Decoded._make(run_in(HERE, _LOAD_ILF + _DECODE, model, test, "memory"))
        peer = thresholded(case)
        row = [case.name, 1000 * own.seconds / len(case.Y_test), own.seconds / peer.seconds]
        row += [f"{own.f1:.4f}", f"{peer.f1:.4f}", *own.megabytes]
        if release:
            model = fitted_in(release, case, folder / "old.ilf")
            old = Decoded._make(run_in(release, _LOAD_ILF + _DECODE, model, test, ""))
            again = Decoded._make(run_in(HERE, _LOAD_ILF + _DECODE, model, test, ""))
            row += [old.seconds / own.seconds, f"{old.f1:.4f}"]
            row += [old.seconds / again.seconds, f"{again.f1:.4f}"]
        print_row(row, 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["serving", "decoding"])
    parser.add_argument("--release", type=Path)
    parser.add_argument("--real", type=Path, help="the folder of the real sets")
    options = parser.parse_args()
    if "serving" in options.parts and options.real is None:
        parser.error("serving needs --real, the folder of the real sets")
    with tempfile.TemporaryDirectory() as folder:
        if "serving" in options.parts:
            serving(options.real, options.release, Path(folder))
        if "decoding" in options.parts:
            decoding(options.release, Path(folder))


if __name__ == "__main__":
    main()
