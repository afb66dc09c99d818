"""Model files: a zip of a JSON manifest and the model in skops' format, which runs no code."""

import copy
import json
import os
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import networkx as nx
import sklearn
from sklearn.utils.validation import check_is_fitted

import ilf
from ilf._errors import InputError, listing
from ilf._files import PathLike, replacing
from ilf.factors import ILFDecomposer
from ilf.independence import DSeparationTest
from ilf.learn.classifier import ILFClassifier

FORMAT, VERSION = "ilf-model", 1

# Beyond what skops trusts by itself. A name that was once released must stay importable.
_TRUSTED = frozenset(
    {
        "ilf.consistency.surrogates.LabelSetMargin",
        "ilf.consistency.surrogates.Pairwise",
        "ilf.consistency.surrogates.PerLabel",
        "ilf.consistency.surrogates.Regularised",
        "ilf.datasets.design.Design",
        "ilf.datasets.features.FeatureSchema",
        "ilf.datasets.labels.LabelSchema",
        "ilf.factors.decomposer.ILFDecomposer",
        "ilf.factors.decomposition.Decomposition",
        "ilf.independence.counts.CountTest",
        "ilf.independence.exact.ExactTest",
        "ilf.independence.from_pgmpy.PgmpyTest",
        "ilf.independence.permutation.PermutationTest",
        "ilf.independence.residual.backend.ResidualTest",
        "ilf.independence.separation.DSeparationTest",
        "ilf.learn.blocks.BlockModel",
        "ilf.learn.blocks.JointPlugIn",
        "ilf.learn.chain.ChainClassifier",
        "ilf.learn.chain.ChainModel",
        "ilf.learn.classifier.ILFClassifier",
        "ilf.learn.joint.backoff.Backoff",
        "ilf.learn.joint.classifier.JointClassifier",
        "ilf.learn.joint.forest.ForestExpert",
        "ilf.learn.joint.kernel.KernelExpert",
        "ilf.learn.joint.kernel.Metric",
        "ilf.learn.joint.linear.LinearExpert",
        "ilf.learn.joint.model.JointModel",
        "ilf.learn.joint.novelty.Novelty",
        "ilf.learn.joint.set_softmax.SetSoftmax",
        "ilf.learn.plug_in.ClassModel",
        "ilf.learn.powerset.PowersetClassifier",
        "ilf.learn.powerset.PowersetModel",
        "ilf.learn.surrogate.SurrogateClassifier",
        "ilf.learn.surrogate.SurrogateModel",
        "networkx.classes.digraph.DiGraph",
        "numpy.dtype",
        "scipy.sparse._csr.csr_array",
        "sklearn.calibration._CalibratedClassifier",
        "sklearn.calibration._SigmoidCalibration",
        "sklearn.ensemble._hist_gradient_boosting.binning._BinMapper",
        "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
        "sklearn.metrics._dist_metrics.EuclideanDistance64",
        "sklearn.metrics._scorer._PassthroughScorer",
        "sklearn.model_selection._split.KFold",
        "sklearn.model_selection._split.StratifiedKFold",
        "sklearn.neighbors._ball_tree.BallTree",
        "sklearn.neighbors._kd_tree.KDTree",
        "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
        "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
        "sklearn.tree._tree.Tree",
        "sklearn.utils._bunch.Bunch",
        "sklearn.utils._metadata_requests.MetadataRequest",
        "sklearn.utils._metadata_requests.MethodMetadataRequest",
    }
)


def save_model(model: Any, path: PathLike) -> None:
    """Write a fitted classifier, with its feature and label names, whole or not at all."""
    import skops.io

    if not hasattr(model, "fit"):
        raise InputError(f"save_model takes a fitted classifier and then a path, not {model!r}.")
    check_is_fitted(model)
    manifest = {
        "format": FORMAT,
        "version": VERSION,
        "ilf": ilf.__version__,
        "scikit-learn": sklearn.__version__,
        "labels": list(getattr(model, "label_names_", ())),
        "features": list(getattr(model, "feature_names_in_", ())),
    }
    try:
        content = skops.io.dumps(_with_plain_settings(model))
    except (TypeError, RecursionError) as error:
        raise InputError(f"This model holds something that cannot be saved: {error}") from error
    with (
        replacing(path) as scratch,
        zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        archive.writestr("manifest.json", json.dumps(manifest, ensure_ascii=False, indent=1))
        archive.writestr("model.skops", content)


def load_model(path: PathLike, *, trusted: Iterable[str] = ()) -> Any:
    """Read a file that `save_model` wrote.

    Only ilf's types and scikit-learn's usual ones are built, and those in ``trusted``. Even so a
    crafted model can crash compiled code, so load only files whose source you trust.
    """
    import skops.io

    content = _read_archive(path)
    try:
        needed = skops.io.get_untrusted_types(data=content)
        unknown = sorted(set(needed) - _TRUSTED - set(trusted))
        model = None if unknown else skops.io.loads(content, trusted=needed)
    except Exception as error:  # skops has no error type of its own for content it cannot build
        raise InputError(f"{path} is damaged ({type(error).__name__}: {error}).") from error
    if unknown:
        raise InputError(
            f"{path} holds types that ilf does not load by itself: {listing(unknown, 20)}. "
            "If you trust the file, pass these names to load_model as trusted=[...]."
        )
    return model


def _with_plain_settings(model: Any) -> Any:
    """The model, or a copy whose DAGs and partitions are of types that a file can hold."""
    plain: dict[int, Any] = {}
    for owner in [model, *getattr(model, "get_params", dict)().values()]:
        if isinstance(owner, ILFDecomposer | DSeparationTest) and owner.dag is not None:
            plain[id(owner.dag)] = _plain_dag(owner.dag)
        if isinstance(owner, ILFClassifier) and isinstance(owner.decomposer, Iterable):
            plain[id(owner.decomposer)] = [list(group) for group in owner.decomposer]
    return copy.deepcopy(model, plain) if plain else model


def _plain_dag(dag: Any) -> Any:
    if not isinstance(dag, nx.DiGraph):
        return os.fspath(dag)
    graph = nx.DiGraph()
    graph.add_nodes_from(map(str, dag))
    graph.add_edges_from((str(u), str(v)) for u, v in dag.edges())
    graph.latents = sorted(map(str, getattr(dag, "latents", ())))
    return graph


def _read_archive(path: PathLike) -> bytes:
    try:
        with zipfile.ZipFile(Path(path).expanduser()) as archive:
            manifest = json.loads(archive.read("manifest.json"))
            version = int(manifest["version"]) if manifest["format"] == FORMAT else 0
            if 0 < version <= VERSION:
                return archive.read("model.skops")
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (
        zipfile.BadZipFile,
        zlib.error,
        OSError,
        EOFError,
        LookupError,
        OverflowError,
        TypeError,
        ValueError,
        RuntimeError,
    ):
        version = 0
    if version > VERSION:
        raise InputError(
            f"{path} has model format version {version}, from a newer ilf. "
            f"This one reads up to version {VERSION}: upgrade it."
        )
    raise InputError(f"{path} is not an ilf model file, or it is damaged or truncated.")
