import dataclasses
import io
import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone

import hawkesviz as hz
from hawkesviz import storage
from tests import saved_models


def saved(fitted):
    file = io.BytesIO()
    hz.save(fitted, file)
    return file.getvalue()


def assert_same(left, right):
    if isinstance(left, np.generic):
        left = left.item()
    assert type(left) is type(right)
    if isinstance(left, list | tuple):
        for pair in zip(left, right, strict=True):
            assert_same(*pair)
    elif dataclasses.is_dataclass(left):
        for field in dataclasses.fields(left):
            assert_same(getattr(left, field.name), getattr(right, field.name))
    elif hasattr(left, "fit"):
        assert vars(left).keys() == vars(right).keys()
        assert_same(list(vars(left).values()), [vars(right)[name] for name in vars(left)])
    else:
        np.testing.assert_array_equal(left, right, strict=True)


@pytest.mark.parametrize("name", saved_models.MAKERS)
def test_a_loaded_object_is_the_one_that_was_saved(name, tmp_path):
    fitted = saved_models.MAKERS[name]()
    hz.save(fitted, tmp_path / "model")
    loaded = hz.load(tmp_path / "model")
    assert_same(fitted, loaded)
    assert saved_models.answers(loaded) == saved_models.answers(fitted)
    assert (tmp_path / "model").read_bytes() == saved(fitted)
    if hasattr(fitted, "fit"):
        assert clone(loaded).get_params().keys() == fitted.get_params().keys()


@pytest.mark.parametrize(
    ("version", "name"),
    [
        (version, name)
        for name in saved_models.MAKERS
        for version in range(saved_models.FIRST_VERSIONS.get(name, 1), storage.VERSION + 1)
    ],
)
def test_files_of_every_version_still_give_their_answers(version, name):
    folder = saved_models.folder(version)
    expected = json.loads((folder / "answers.json").read_text())[name]
    np.testing.assert_allclose(saved_models.answers(hz.load(folder / f"{name}.hawkes")), expected, rtol=1e-7)


@pytest.mark.parametrize("name", ["HawkesNetwork", "HawkesClassifier"])
def test_an_estimator_of_version_1_gets_delays_and_can_be_saved_again(name):
    old = hz.load(saved_models.folder(1) / f"{name}.hawkes")
    table = hz.edge_table(old)
    assert len(table) and table["delay"].tolist() == pytest.approx([np.log(2) / 3] * len(table))
    assert table["common_cause"].isna().all() and np.isnan(old.delay_[~old.support_]).all()
    assert old.kernel(1, 0, 0.0) == pytest.approx(3 * old.adjacency_[..., 0, 1])
    assert_same(old, hz.load(saved(old)))


def test_a_model_of_version_1_sees_neither_history_nor_ticks():
    old = hz.load(saved_models.folder(1) / "HawkesModel.hawkes")
    trains = {"a": [1.0, 2.1], "é": [1.9, 3.0], "=1+1": [1.8]}
    windows = hz.Paths.from_recording(trains, {"start": [0, 2]}, window=(0, 2))
    alone = old.log_likelihood(dataclasses.replace(windows, cut=None))
    np.testing.assert_array_equal(old.log_likelihood(windows), alone)
    assert dataclasses.replace(old, history=True).log_likelihood(windows)[1] != pytest.approx(alone[1])
    classifier = hz.load(saved_models.folder(1) / "HawkesClassifier.hawkes")
    assert classifier.tick_ == 0 and not any(model.history for model in classifier.posterior_mean_.models)


def test_damage_anywhere_is_refused_or_harmless():
    model = saved_models.MAKERS["HawkesModel"]()
    data, refused = saved(model), 0
    for at in range(0, len(data), 3):
        for damaged in (data[:at], data[:at] + bytes([data[at] ^ 0x55]) + data[at + 1 :]):
            try:
                assert_same(model, hz.load(damaged))
            except ValueError as error:
                assert str(error).startswith("Cannot load the file: ")
                refused += 1
    assert refused > len(data) / 3


class Trap:
    """Unpickling this makes a file."""

    def __init__(self, file):
        self.file = file

    def __reduce__(self):
        return Path.touch, (self.file,)


def archive(node, version=1, **entries):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as writer:
        writer.writestr("model.json", json.dumps({"format": "hawkesviz", "version": version, "object": node}))
        for name, data in entries.items():
            writer.writestr(name, data)
    return file.getvalue()


def test_foreign_files_are_refused_and_nothing_in_them_runs(tmp_path):
    trap, array = Trap(tmp_path / "sprung"), io.BytesIO()
    np.save(array, np.array([trap]))
    for data in (
        b"",
        b"path,time\n1,2\n",
        pickle.dumps(trap),
        archive({"array": "trap"}, trap=array.getvalue()),
        archive({"class": "Path", "arguments": {}}),
        archive({"class": "HawkesLasso", "arguments": {}, "attributes": {"fit": 1}}),
        archive([1, 2]),
    ):
        with pytest.raises(ValueError, match="not a model saved by hawkesviz"):
            hz.load(io.BytesIO(data))
    assert not trap.file.exists()
    with pytest.raises(ValueError, match="version 99, which needs a newer hawkesviz"):
        hz.load(archive(None, version=99))


def test_a_failed_save_leaves_the_old_file(tmp_path):
    file = tmp_path / "model.hawkes"
    file.write_bytes(b"old")
    odd = saved_models.MAKERS["HawkesLasso"]().set_params(gamma=object())
    for wrong, cause in {hz.HawkesLasso(): "not fitted", "text": "not a str", odd: "cannot be saved"}.items():
        with pytest.raises(ValueError, match=cause):
            hz.save(wrong, file)
    assert list(tmp_path.iterdir()) == [file] and file.read_bytes() == b"old"
