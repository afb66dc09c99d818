"""A model file: a zip of a manifest, the model as JSON, its arrays, and any skops files."""

import io
import json
import pickle
import warnings
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import sklearn
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.utils.validation import check_is_fitted

import ilf
from ilf._utils.errors import InputError, warn
from ilf._utils.files import PathLike, replacing
from ilf._utils.text import listing
from ilf.learn.base import LabelSetClassifier
from ilf.learn.saving import parts
from ilf.learn.saving.format_1 import read_format_1

FORMAT = "ilf-model"
VERSION = 3

# Beyond what skops trusts by itself.
_TRUSTED = frozenset(
    {
        "ilf.decision.metrics.mean_loss",
        "networkx.classes.digraph.DiGraph",
        "numpy.dtype",
        "scipy.sparse._csr.csr_array",
        "sklearn.calibration._CalibratedClassifier",
        "sklearn.calibration._SigmoidCalibration",
        "sklearn.ensemble._hist_gradient_boosting.binning._BinMapper",
        "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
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
#: scikit-learn's metrics, scorers and splitters. A search holds them.
_TRUSTED_MODULES = (
    "sklearn.metrics._classification",
    "sklearn.metrics._dist_metrics",
    "sklearn.metrics._ranking",
    "sklearn.metrics._scorer",
    "sklearn.model_selection._split",
)


def save_model(model: Any, path: PathLike) -> None:
    """Write a fitted classifier, with its feature and label names, whole or not at all.

    Parameters
    ----------
    model : fitted estimator
        One of ilf's classifiers, or a scikit-learn estimator that holds one.
    path : str or path

    Examples
    --------
    >>> import tempfile
    >>> model = ilf.PowersetClassifier().fit([[0], [1]], [[0, 1], [1, 0]])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save_model(model, f"{folder}/model.ilf")
    ...     load_model(f"{folder}/model.ilf").predict([[1]]).tolist()
    [[1, 0]]
    """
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
    with (
        replacing(path) as scratch,
        zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        archive.writestr("manifest.json", json.dumps(manifest, ensure_ascii=False, indent=1))
        try:
            archive.writestr("model.json", json.dumps(parts.write(model, archive)))
        except (TypeError, AttributeError, RecursionError, pickle.PicklingError) as error:
            raise InputError(f"This model holds something that cannot be saved: {error}") from error


def load_model(path: PathLike, *, trusted: Iterable[str] = ()) -> Any:
    """Read a file that `save_model` wrote, in this or any earlier release.

    Only ilf's types and scikit-learn's usual ones are built, and those in ``trusted``. Even so a
    crafted model can crash compiled code, so load only files whose source you trust.

    Parameters
    ----------
    path : str or path
    trusted : iterable of str
        Full names of further classes that the file may build.

    Returns
    -------
    The model. `save_model` has an example.
    """
    manifest, archive = _open(path)
    saved_with = manifest.get("scikit-learn", sklearn.__version__)
    foreign = _Foreign(path, set(trusted))
    versions = f"{path} was saved with scikit-learn {saved_with}, and this is {sklearn.__version__}"
    try:
        if manifest["version"] == 1:
            model = read_format_1(archive.read("model.skops"), foreign.load)
        else:
            model = parts.read(json.loads(archive.read("model.json")), archive, foreign.load)
        if foreign.has_scikit_learn and saved_with != sklearn.__version__:
            _try_out(model)
            warn(f"{versions}. Its estimators run, but check its predictions.")
    except Exception as error:  # other libraries have no one error type for what they cannot build
        if isinstance(error, InputError | Warning):
            raise
        cause = f"{type(error).__name__}: {error}"
        if foreign.has_scikit_learn and saved_with != sklearn.__version__:
            advice = "Install that version, or fit the model again."
            raise InputError(f"{versions}, which cannot run it ({cause}). {advice}") from error
        raise InputError(f"{path} is damaged ({cause}).") from error
    return model


class _Foreign:
    """Loads skops files, and notes whether any held a part of scikit-learn."""

    def __init__(self, path: PathLike, trusted: set[str]) -> None:
        self.path = path
        self.trusted = trusted | _TRUSTED
        self.has_scikit_learn = False

    def load(self, content: bytes, also: Iterable[str] = ()) -> Any:
        import skops.io

        self.has_scikit_learn |= b'"sklearn.' in zipfile.ZipFile(io.BytesIO(content)).read(
            "schema.json"
        )
        needed = skops.io.get_untrusted_types(data=content)
        unknown = sorted(set(needed) - self.trusted - set(also))
        unknown = [name for name in unknown if not _is_of_trusted_module(name)]
        if unknown:
            raise InputError(
                f"{self.path} holds types that ilf does not load itself: {listing(unknown, 20)}. "
                "If you trust the file, pass these names to load_model as trusted=[...]."
            )
        with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
            return skops.io.loads(content, trusted=needed)


def _is_of_trusted_module(name: str) -> bool:
    """Whether one of those modules defines it, and does not merely import it."""
    module, _, member = name.rpartition(".")
    if module not in _TRUSTED_MODULES:
        return False
    return getattr(getattr(import_module(module), member, None), "__module__", None) == module


def _try_out(model: Any) -> None:
    """Print the model and predict a row, so that it fails now if it fails at all."""
    repr(model)
    if isinstance(model, LabelSetClassifier) and hasattr(model, "feature_schema_"):
        row = np.zeros((1, len(model.feature_schema_.feature_names)))
        if hasattr(model, "label_classifiers_"):
            row = model.label_classifiers_.probabilities(row)
        model.model_.tables(row)
        return
    # The input of a pipeline is unknown, so only a missing attribute is a sign of another version.
    with suppress(ValueError, TypeError, LookupError), warnings.catch_warnings(action="ignore"):
        model.predict(np.zeros((1, getattr(model, "n_features_in_", 1))))


def _open(path: PathLike) -> tuple[dict[str, Any], zipfile.ZipFile]:
    try:
        content = Path(path).expanduser().read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    version = 0
    with suppress(Exception):  # a damaged archive fails in many ways
        archive = zipfile.ZipFile(io.BytesIO(content))
        manifest = json.loads(archive.read("manifest.json"))
        if manifest["format"] == FORMAT:
            version = int(manifest["version"])
    if version > VERSION:
        raise InputError(
            f"{path} has model format version {version}, from a newer ilf. "
            f"This one reads up to version {VERSION}: upgrade it."
        )
    if version < 1:
        raise InputError(f"{path} is not an ilf model file, or it is damaged or truncated.")
    return manifest, archive
