"""The catalog of public data sets, and fetching one of them."""

import os
from importlib import resources
from pathlib import Path

import pandas as pd
import pooch

from ilf._utils.errors import InputError, check_choice
from ilf._utils.notes import Note
from ilf.io.dataset import Dataset
from ilf.io.loading import load

_TIMEOUT_SECONDS = 30


def catalog() -> pd.DataFrame:
    """The files behind ``fetch``, one a row: ``dataset``, ``file``, ``sha256`` and ``url``.

    Returns
    -------
    DataFrame

    Examples
    --------
    >>> "emotions" in set(catalog()["dataset"])
    True
    """
    with (resources.files("ilf_datasets") / "catalog.csv").open("rb") as file:
        return pd.read_csv(file)


def fetch(name: str) -> Dataset:
    """Load a public data set of the catalog.

    Its files come from the folder that ``ILF_DATA_DIR`` names if they are there, and otherwise
    from a download that is kept in the user's cache folder. Either way they are checked against
    the catalog's hashes. A set that comes as train and test files is joined, train first.

    Parameters
    ----------
    name : str

    Returns
    -------
    Dataset

    Examples
    --------
    >>> fetch("emotions").Y.shape  # doctest: +SKIP
    (593, 6)
    """
    files, name = catalog(), str(name).lower()
    check_choice("The data set", name, files["dataset"].unique())
    paths = [_locate(f.file, f.sha256, f.url) for f in files[files["dataset"] == name].itertuples()]
    xml = next((path for path in paths if path.suffix == ".xml"), None)
    tables = sorted((path for path in paths if path != xml), key=lambda path: "test" in path.name)
    parts = [load(path, labels=xml) for path in tables]
    if len(parts) == 1:
        return parts[0]
    return Dataset(
        pd.concat([part.X for part in parts], ignore_index=True),
        pd.concat([part.Y for part in parts], ignore_index=True),
        notes=(*parts[0].notes, Note(f"Joined {' and '.join(path.name for path in tables)}.")),
    )


def _locate(file: str, sha256: str, url: str) -> Path:
    folder = os.environ.get("ILF_DATA_DIR")
    if folder and (local := Path(folder).expanduser() / file).is_file():
        if pooch.file_hash(str(local)) != sha256:
            raise InputError(
                f"{local} is not the catalog's file: its SHA-256 differs. "
                "Replace it, or read it as it is with ilf.load."
            )
        return local
    download = pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)
    try:
        return Path(pooch.retrieve(url, sha256, file, pooch.os_cache("ilf"), downloader=download))
    except OSError as error:  # first, as a bad address or proxy is a ValueError too
        raise InputError(
            f"Cannot download {url} ({error.strerror or type(error).__name__}). "
            f"To work offline, put {file} in a folder and name that folder in ILF_DATA_DIR."
        ) from error
    except ValueError as error:
        raise InputError(f"The download of {url} does not have the catalog's SHA-256.") from error
