"""The saved-model format: a zip archive of one JSON document and NumPy arrays. Nothing is pickled.

docs/file-formats.md describes it. A file names its classes as in `_CLASSES`, and can make no others.
"""

import dataclasses
import io
import json
import math
import os
import zipfile
import zlib
from importlib import import_module
from typing import Any

import numpy as np

from hawkesviz.tables import atomic_file

FORMAT, VERSION = "hawkesviz", 2
SUFFIX = ".hawkes"
MAX_MODEL_BYTES = 8_000_000_000  # unpacked

_DOCUMENT = "model.json"
# Saved files hold the names, so a class may move to another module but must keep its name here.
_CLASSES = {
    "Background": "model.background",
    "Profile": "model.background",
    "Terms": "model.kernels",
    "Marks": "model.marks",
    "HawkesModel": "model.hawkes",
    "HawkesMixture": "model.hawkes",
    "HawkesLasso": "estimators.lasso",
    "PlugInClassifier": "estimators.classifiers",
    "ERMLRClassifier": "estimators.classifiers",
    "OESClassifier": "estimators.classifiers",
    "BayesClassifier": "estimators.classifiers",
    "HawkesNetwork": "estimators.recommended",
    "HawkesClassifier": "estimators.recommended",
    "TrainingRange": "estimators.novelty",
    "Blend": "estimators.discriminative",
    "Summaries": "estimators.discriminative",
    "FunctionalRegression": "functional.regression",
}
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, MemoryError, OverflowError),
    *(ValueError, TypeError, LookupError, AttributeError),
)


class _Refused(ValueError):
    """A sound file that cannot be opened here, for the reason given."""


def save(fitted: Any, file: Any) -> None:
    """Write a model to a file that `load` opens, in this release and in every later one.

    Parameters
    ----------
    fitted : a model, a mixture or a fitted estimator.
    file : a path, which is written atomically, or a binary file object.

    Examples
    --------
    >>> import hawkesviz as hz
    >>> from io import BytesIO
    >>> file = BytesIO()  # or a path, such as "model.hawkes"
    >>> hz.save(hz.HawkesModel([1, 1], [[0, 0.5], [0, 0]], decay=3), file)
    >>> hz.load(file.getvalue())
    <HawkesModel: 2 components, 1 edges, decay 3>
    """
    if not _is_ours(fitted):
        raise ValueError(
            f"Only hawkesviz's models and estimators can be saved, not a {type(fitted).__name__}."
        )
    if type(fitted).__name__ != "BayesClassifier" and hasattr(fitted, "fit"):
        from sklearn.utils.validation import check_is_fitted

        check_is_fitted(fitted)
    if not hasattr(file, "write"):
        with atomic_file(os.path.expanduser(file)) as stream:
            return save(fitted, stream)
    arrays: dict[int, tuple[str, np.ndarray]] = {}
    document = {"format": FORMAT, "version": VERSION, "object": _encode(fitted, arrays)}
    if sum(array.nbytes for _, array in arrays.values()) > MAX_MODEL_BYTES:
        raise ValueError(f"This model is over the limit of {MAX_MODEL_BYTES:,} bytes for a saved one.")
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open(_DOCUMENT, "w") as entry:
            entry.write(json.dumps(document, indent=1, allow_nan=False).encode())
        for name, array in arrays.values():
            with archive.open(name, "w", force_zip64=array.nbytes > 2**30) as entry:
                np.lib.format.write_array(entry, array, allow_pickle=False)


def load(file: Any) -> Any:
    """Read what `save` wrote. No code in the file is run.

    Parameters
    ----------
    file : a path, bytes or a binary file object.

    Examples
    --------
    >>> import hawkesviz as hz
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     hz.save(hz.scenario(1, n_components=4), f"{folder}/truth.hawkes")
    ...     len(hz.load(f"{folder}/truth.hawkes").models)
    3
    """
    if isinstance(file, str | os.PathLike):
        with open(os.path.expanduser(file), "rb") as stream:
            return load(stream)
    name = getattr(file, "name", None)
    name = os.path.basename(name) if isinstance(name, str) else "the file"
    try:
        with zipfile.ZipFile(io.BytesIO(file) if isinstance(file, bytes | bytearray) else file) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_MODEL_BYTES:
                raise _Refused(f"it is over the limit of {MAX_MODEL_BYTES:,} bytes unpacked")
            document = json.loads(archive.read(_DOCUMENT))
            if document["format"] == FORMAT and document["version"] > VERSION:
                raise _Refused(
                    f"it is in format version {document['version']}, which needs a newer hawkesviz"
                )
            if document["format"] == FORMAT:
                result = _decode(document["object"], archive, document["version"])
                if _is_ours(result):
                    return result
    except _Refused as reason:
        raise ValueError(f"Cannot load {name}: {reason}.") from None
    except _DAMAGE:
        pass
    raise ValueError(
        f"Cannot load {name}: it is not a model saved by hawkesviz, or it is damaged or cut short."
    )


def _is_ours(value: Any) -> bool:
    return type(value).__module__ == f"hawkesviz.{_CLASSES.get(type(value).__name__)}"


def _encode(value: Any, arrays: dict[int, tuple[str, np.ndarray]]) -> Any:
    def each(items: dict[str, Any]) -> dict[str, Any]:
        return {name: _encode(item, arrays) for name, item in items.items()}

    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list):
        return [_encode(item, arrays) for item in value]
    if isinstance(value, tuple | range):
        return {"tuple": _encode(list(value), arrays)}
    if _is_ours(value):
        if dataclasses.is_dataclass(value):
            fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
            return {"class": type(value).__name__, "arguments": each(fields)}
        arguments = value.get_params(deep=False)
        learnt = {name: item for name, item in vars(value).items() if name.endswith("_")}
        return {"class": type(value).__name__, "arguments": each(arguments), "attributes": each(learnt)}
    if hasattr(value, "__array__"):
        array = np.asarray(value)
        if array.dtype == object:
            return {"objects": _encode(array.tolist(), arrays)}
        return {"array": arrays.setdefault(id(array), (f"arrays/{len(arrays)}.npy", array))[0]}
    raise ValueError(
        f"A {type(value).__name__} cannot be saved: use numbers or text for labels and settings."
    )


def _decode(node: Any, archive: zipfile.ZipFile, version: int) -> Any:
    def each(items: dict[str, Any]) -> dict[str, Any]:
        return {name: _decode(item, archive, version) for name, item in items.items()}

    match node:
        case list():
            return [_decode(item, archive, version) for item in node]
        case {"float": str(text)}:
            return float(text)
        case {"tuple": list(items)}:
            return tuple(_decode(items, archive, version))
        case {"objects": list(items)}:
            return np.array(_decode(items, archive, version), dtype=object)
        case {"array": str(name)}:
            with archive.open(name) as entry:
                array = np.lib.format.read_array(entry, allow_pickle=False)
                if entry.read(1):  # Reading to the end is also what tests the checksum.
                    raise ValueError(name)
            return array
        case {"class": str(name), "arguments": dict(arguments)}:
            kind = getattr(import_module(f"hawkesviz.{_CLASSES[name]}"), name)
            result, learnt = kind(**each(arguments)), each(node.get("attributes", {}))
            if any(hasattr(kind, key) or not key.endswith("_") for key in learnt):
                raise ValueError(name)
            vars(result).update(learnt)
            return _from_version_1(name, result) if version == 1 else result
        case dict():
            raise ValueError(node)
    return node


def _from_version_1(name: str, old: Any) -> Any:
    """Version 1 had one exponential kernel, began each path with no history, and took times as they were."""
    if name == "HawkesModel":
        return dataclasses.replace(old, history=False)
    if name in ("HawkesNetwork", "HawkesClassifier"):
        models = [old.model_] if name == "HawkesNetwork" else old.model_.models
        old.effects_ = [model.edges for model in models]
        old.delay_ = np.where(old.support_, math.log(2) / old.decay_, np.nan)
        old.tick_ = 0.0
        old.common_cause_ = old.shared_share_ = None  # Neither was looked for.
    return old
