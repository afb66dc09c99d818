"""A model as JSON, arrays, and skops files for whatever is not ilf's.

A part is saved as its *kind* and its constructor's arguments, and is rebuilt by that constructor.
So a class may move or be renamed, and an argument added later needs only a default. A kind, and
the meaning of its arguments, never change once released.
"""

import inspect
import io
import os
import pickle
import zipfile
from collections.abc import Callable, Iterable
from functools import cache
from pkgutil import resolve_name
from typing import Any

import numpy as np
from scipy import sparse

import ilf
from ilf.learn.classifier import StoredDecomposition

KINDS = {
    "average": "learn.saving.retired.average:AverageModel",
    "backoff": "learn.saving.retired.backoff:Backoff",
    "blocks": "learn.block_model:BlockModel",
    "calibrator": "learn:JointCalibrator",
    "chain": "learn.chain:ChainModel",
    "chain classifier": "learn:ChainClassifier",
    "classes": "learn.plug_in:ClassModel",
    "classifier": "learn:ILFClassifier",
    "committee": "learn.saving.retired.forest:Ensemble",
    "conformal classifier": "learn:ConformalClassifier",
    "count test": "independence:CountTest",
    "d-separation test": "independence:DSeparationTest",
    "decomposer": "decomposition:ILFDecomposer",
    "design": "data.design:Design",
    "euclidean metric": "learn.joint.metric:Metric",
    "exact test": "independence:ExactTest",
    "feature schema": "data.features:FeatureSchema",
    "forest expert": "learn.saving.retired.forest:Forest",
    "given expert": "learn.joint.given:GivenModel",
    "joint": "learn.saving.retired.joint:JointModel",
    "joint classifier": "learn:JointClassifier",
    "kernel expert": "learn.joint.kernel:KernelModel",
    "label classifiers": "learn.label_classifiers:LabelClassifiers",
    "label folds": "learn:LabelStratifiedKFold",
    "label schema": "data.labels:LabelSchema",
    "linear expert": "learn.joint.linear:LinearModel",
    "links": "learn.joint.chain_fitting:ChainCoefficients",
    "lone labels": "learn.saving.retired.lone_labels:LoneLabels",
    "margin surrogate": "consistency:LabelSetMargin",
    "metric": "learn.saving.retired.metric:FormerMetric",
    "normal scores": "learn.joint.normal_scores:NormalScores",
    "novelty": "learn.saving.retired.novelty:Novelty",
    "own learner": "learn.block_model:JointPlugIn",
    "pairwise surrogate": "consistency:Pairwise",
    "per-label surrogate": "consistency:PerLabel",
    "permutation test": "independence:PermutationTest",
    "pgmpy test": "independence:PgmpyTest",
    "pool": "learn.joint.model:StackedModel",
    "powerset": "learn.powerset:PowersetModel",
    "powerset classifier": "learn:PowersetClassifier",
    "regularised surrogate": "consistency:Regularised",
    "residual test": "independence:ResidualTest",
    "selective classifier": "learn:SelectiveClassifier",
    "selector": "boundaries:MarkovBoundarySelector",
    "set softmax": "learn.joint.set_softmax:SetSoftmax",
    "surrogate": "learn.surrogate:SurrogateModel",
    "surrogate classifier": "learn:SurrogateClassifier",
    "tail": "learn.joint.backoff:BackoffChain",
}
#: What formats 1 and 2 called some arguments, by kind.
_FORMER_NAMES = {
    "backoff": {"blends": "calibration"},
    "chain": {"links": "classifiers"},
    "committee": {"experts": "base_models"},
    "joint": {"experts": "base_models", "pool": "weights"},
    "kernel expert": {"anchors": "landmarks"},
    "lone labels": {"experts": "base_models", "blends": "calibration"},
    "pool": {"experts": "base_models", "pool": "weights", "tail": "backoff"},
    "tail": {"blends": "calibration", "links": "coefficients", "gate": "mixture"},
}
#: Large arrays of floats are not compressed: they hardly shrink, and would be slow to load.
_LARGE_BYTES = 2**20
#: Stands, with a number, for one of ilf's parts inside another library's object.
_PLACE = "ilf part number "


@cache
def _kinds() -> dict[type, str]:
    return {resolve_name(f"ilf.{place}"): kind for kind, place in KINDS.items()}


def build(kind: str, values: dict[str, Any]) -> Any:
    """The part, from its constructor's arguments and its state."""
    renamed = _FORMER_NAMES.get(kind, {})
    values = {renamed.get(name, name): value for name, value in values.items()}
    arguments = {name: value for name, value in values.items() if not _is_state(name)}
    part = resolve_name(f"ilf.{KINDS[kind]}")(**arguments.pop("options", {}), **arguments)
    vars(part).update({name: value for name, value in values.items() if _is_state(name)})
    return part


def _is_state(name: str) -> bool:
    """What fitting adds ends in an underscore. The other name is where ``set_output`` writes."""
    return name.endswith("_") or name == "_sklearn_output_config"


def substituted(value: Any, wanted: Callable[[Any], bool], change: Callable[[Any], Any]) -> Any:
    """A copy of any object, in which each wanted part is changed. The pickle stays in memory."""
    found = []
    buffer = io.BytesIO()

    class Writer(pickle.Pickler):
        def persistent_id(self, part: Any) -> int | None:
            if not wanted(part):
                return None
            found.append(change(part))
            return len(found)

    class Reader(pickle.Unpickler):
        def persistent_load(self, number: int) -> Any:
            return found[number - 1]

    Writer(buffer).dump(value)
    return Reader(io.BytesIO(buffer.getvalue())).load()


def write(value: Any, archive: zipfile.ZipFile) -> Any:
    """The value as JSON. What JSON cannot hold becomes a member of the archive."""
    import networkx as nx

    if value is None or type(value) in (bool, int, float, str):
        return value
    if type(value) in (list, tuple):
        return {type(value).__name__: [write(item, archive) for item in value]}
    if type(value) is dict:
        return {"dict": write(list(value.items()), archive)}
    if type(value) is np.ndarray and value.dtype == object:
        return {"objects": write(value.tolist(), archive)}
    if type(value) is np.ndarray or isinstance(value, np.generic):
        name = f"{len(archive.filelist)}.npy"
        is_stored = value.dtype.kind == "f" and value.nbytes >= _LARGE_BYTES
        with archive.open(
            zipfile.ZipInfo(name) if is_stored else name, "w", force_zip64=True
        ) as file:
            np.save(file, value, allow_pickle=False)
        return {"array": name}
    if type(value) is sparse.csr_array:
        return {"sparse": write([(value.data, value.indices, value.indptr), value.shape], archive)}
    if isinstance(value, nx.DiGraph):
        arcs = {str(node): list(map(str, value.succ[node])) for node in value}
        return {"dag": [arcs, sorted(map(str, getattr(value, "latents", ())))]}
    if isinstance(value, ilf.Decomposition):
        return {"decomposition": value.__getstate__()["json"]}
    if type(value) in _kinds():
        names = [
            *inspect.signature(type(value)).parameters,
            *(n for n in vars(value) if _is_state(n)),
        ]
        values = {name: write(_plain(name, getattr(value, name)), archive) for name in names}
        return {"part": [_kinds()[type(value)], values]}
    return _write_foreign(value, archive)


def _plain(name: str, setting: Any) -> Any:
    if name == "decomposer" and isinstance(setting, Iterable):
        return [list(group) for group in setting]
    return os.fspath(setting) if isinstance(setting, os.PathLike) else setting


def _write_foreign(value: Any, archive: zipfile.ZipFile) -> Any:
    import skops.io

    inside = []

    def leave_place(part: Any) -> str:
        inside.append(write(part, archive))
        return f"{_PLACE}{len(inside) - 1}"

    own = {*_kinds(), ilf.Decomposition}
    content = skops.io.dumps(substituted(value, lambda part: type(part) in own, leave_place))
    name = f"{len(archive.filelist)}.skops"
    archive.writestr(name, content)
    return {"foreign": [name, inside]}


def read(plain: Any, archive: zipfile.ZipFile, load_foreign: Callable[[bytes], Any]) -> Any:
    """The value that `write` was given."""

    def inner(item: Any) -> Any:
        return read(item, archive, load_foreign) if isinstance(item, dict) else item

    def member(kind: str, name: str, item: Any) -> Any:
        """Predicting needs no decomposition, so a classifier's stays text until it is asked for."""
        if kind == "classifier" and name == "decomposition_" and item is not None:
            return StoredDecomposition(item["decomposition"])
        return inner(item)

    match next(iter(plain.items())) if isinstance(plain, dict) else None:
        case "list", items:
            return list(map(inner, items))
        case "tuple", items:
            return tuple(map(inner, items))
        case "dict", items:
            return dict(inner(items))
        case "objects", items:
            return np.array(inner(items), dtype=object)
        case "array", name:
            return np.load(io.BytesIO(archive.read(name)), allow_pickle=False)[()]
        case "sparse", parts:
            return sparse.csr_array(*inner(parts))
        case "dag", [arcs, latents]:
            import networkx as nx

            graph = nx.DiGraph(arcs)
            graph.latents = latents
            return graph
        case "decomposition", text:
            return StoredDecomposition(text).opened()
        case "part", [kind, values]:
            return build(kind, {name: member(kind, name, value) for name, value in values.items()})
        case "foreign", [name, inside]:
            parts = {f"{_PLACE}{k}": inner(part) for k, part in enumerate(inside)}
            found = load_foreign(archive.read(name))
            return substituted(found, lambda v: type(v) is str and v in parts, parts.get)
    return plain
