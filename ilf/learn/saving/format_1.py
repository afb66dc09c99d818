"""Read model format 1, in which skops saved ilf's parts under the paths of their classes."""

import io
import json
import zipfile
from collections.abc import Callable
from typing import Any

from ilf.learn.classifier import StoredDecomposition
from ilf.learn.saving.parts import build, substituted

#: Each class of release 0.1.0, and its kind. The paths are only text here.
KINDS_OF_CLASSES = {
    "ilf.boundaries.selection.MarkovBoundarySelector": "selector",
    "ilf.consistency.surrogates.LabelSetMargin": "margin surrogate",
    "ilf.consistency.surrogates.Pairwise": "pairwise surrogate",
    "ilf.consistency.surrogates.PerLabel": "per-label surrogate",
    "ilf.consistency.surrogates.Regularised": "regularised surrogate",
    "ilf.datasets.design.Design": "design",
    "ilf.datasets.features.FeatureSchema": "feature schema",
    "ilf.datasets.labels.LabelSchema": "label schema",
    "ilf.factors.decomposer.ILFDecomposer": "decomposer",
    "ilf.factors.decomposition.Decomposition": "decomposition",
    "ilf.independence.counts.CountTest": "count test",
    "ilf.independence.exact.ExactTest": "exact test",
    "ilf.independence.from_pgmpy.PgmpyTest": "pgmpy test",
    "ilf.independence.permutation.PermutationTest": "permutation test",
    "ilf.independence.residual.backend.ResidualTest": "residual test",
    "ilf.independence.separation.DSeparationTest": "d-separation test",
    "ilf.learn.blocks.BlockModel": "blocks",
    "ilf.learn.blocks.JointPlugIn": "own learner",
    "ilf.learn.chain.ChainClassifier": "chain classifier",
    "ilf.learn.chain.ChainModel": "chain",
    "ilf.learn.classifier.ILFClassifier": "classifier",
    "ilf.learn.joint.backoff.Backoff": "backoff",
    "ilf.learn.joint.classifier.JointClassifier": "joint classifier",
    "ilf.learn.joint.forest.ForestExpert": "forest expert",
    "ilf.learn.joint.kernel.KernelExpert": "kernel expert",
    "ilf.learn.joint.kernel.Metric": "metric",
    "ilf.learn.joint.linear.LinearExpert": "linear expert",
    "ilf.learn.joint.model.JointModel": "joint",
    "ilf.learn.joint.novelty.Novelty": "novelty",
    "ilf.learn.joint.set_softmax.SetSoftmax": "set softmax",
    "ilf.learn.plug_in.ClassModel": "classes",
    "ilf.learn.powerset.PowersetClassifier": "powerset classifier",
    "ilf.learn.powerset.PowersetModel": "powerset",
    "ilf.learn.surrogate.SurrogateClassifier": "surrogate classifier",
    "ilf.learn.surrogate.SurrogateModel": "surrogate",
}


class Shell:
    """Holds what skops read for one part, until that part is built."""


def read_format_1(content: bytes, load_foreign: Callable[..., Any]) -> Any:
    """Let skops load a shell for each of ilf's parts, and then build the parts from the shells."""
    rewritten = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(rewritten, "w") as new:
        for name in old.namelist():
            member = old.read(name)
            if name == "schema.json":
                member = json.dumps(json.loads(member, object_hook=_as_shell)).encode()
            new.writestr(name, member)
    return _built(load_foreign(rewritten.getvalue(), [f"{__name__}.Shell"]))


def _as_shell(node: dict[str, Any]) -> dict[str, Any]:
    kind = KINDS_OF_CLASSES.get(f"{node.get('__module__')}.{node.get('__class__')}")
    if kind is None:
        return node
    # skops keeps an object's attributes as a dict node, with a list of its keys' types.
    attributes = node["content"]
    attributes["content"]["kind"] = {
        "__class__": "str",
        "__module__": "builtins",
        "__loader__": "JsonNode",
        "content": json.dumps(kind),
        "is_json": True,
    }
    attributes["key_types"]["content"].append(attributes["key_types"]["content"][0])
    return node | {"__module__": __name__, "__class__": "Shell"}


def _built(value: Any) -> Any:
    return substituted(value, lambda part: isinstance(part, Shell), _build_shell)


def _build_shell(shell: Shell) -> Any:
    values = _built(vars(shell))
    kind = values.pop("kind")
    if kind == "decomposition":
        return StoredDecomposition(values["json"]).opened()
    return build(kind, {name: value for name, value in values.items() if name[0] != "_"})
