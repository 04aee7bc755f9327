from urllib.parse import parse_qsl

import numpy as np
import pytest

import hawkesviz as hz
from hawkesviz.dashboard import links
from hawkesviz.dashboard.simulation.settings import MAX_COMPONENTS, SimulationSettings

# A link of version 1, and the defaults that it leans on. Teachers keep links, so neither may change.
LINK = "v=1&scenario=custom&n_paths=50&kappa=0.02&fitting=set&edits=[[1,0,1,0.5]]"
MEANING = {
    **{"scenario": "custom", "n_components": 25, "n_paths": 50, "decay": 3, "end_time": 5, "strength": 1},
    **{"stimulus": 0, "gain_sd": 0, "seed": 0, "fitting": "set", "fit_decay": 3, "kappa": 0.02, "gamma": 1},
    **{"kappa_low": 0.001, "kappa_high": 1, "n_kappas": 40, "curve_steps": 100, "shown_class": 1},
    **{"estimator": "lasso", "edits": [[1, 0, 1, 0.5]], "edge_weight": 0.3, "n_classes": 2, "baseline": 0.5},
    **{
        "kernel": "exponential",
        "inhibition": 0,
        "drift": 0,
        "drift_time": 2,
        "criterion": "ebic",
        "ridge": 0,
    },
}


def read(query):
    settings = SimulationSettings()
    return settings, links.apply(settings, {k: v for k, v in parse_qsl(query.lstrip("?")) if k != "v"})


def test_a_stored_link_keeps_its_meaning_and_is_written_back():
    settings, ignored = read(LINK)
    assert not ignored and {name: getattr(settings, name) for name in MEANING} == MEANING
    query, omitted = links.query(links.changed(settings))
    assert sorted(query[1:].split("&")) == sorted(LINK.split("&")) and not omitted


@pytest.mark.parametrize(
    "field",
    [
        *["n_paths=7", "n_paths=abc", "n_paths=600.5", "n_paths=true", "n_paths=null", "n_paths=[1]"],
        *["decay=NaN", "decay=1e999", "scenario=3", "scenario=true", "name=x", "resample=true", "nothing=1"],
        *["edits=5", "edits=[[0,0,0,1]]", "edits=[[1,-1,0,1]]", "edits=[[1,0,0,99]]", 'edits=[[1,0,0,"a"]]'],
        *[
            "edits=z.",
            "edits=z.A",
            "edits=z.AAAA",
            "edits=z.é",
            "edits=z.eNozBQAANgA2",
            "n_paths=z.eNqLjgUAARUAuQ",
        ],
        *["edits=[[1,0.5,0,1]]", "edits=[[]]", "edits=[{}]", pytest.param("edits=" + "[" * 5000, id="deep")],
    ],
)
def test_a_bad_field_is_named_and_the_others_apply(field):
    settings, [ignored] = read(f"gamma=2&{field}&seed=4")
    assert ignored.startswith(field.split("=")[0])
    assert links.changed(settings) == {"gamma": 2, "seed": 4}


@pytest.mark.parametrize("number", [1, 2])
def test_the_largest_scenario_fits_in_a_link_as_edits(number):
    matrices = np.array([model.adjacency for model in hz.scenario(number, MAX_COMPONENTS).models])
    edits = [[k + 1, j, i, float(matrices[k, j, i])] for k, j, i in np.argwhere(matrices).tolist()]
    settings, ignored = read(links.query({"edits": edits})[0])
    assert settings.edits == edits and not ignored


def test_a_field_too_long_for_a_link_is_left_out_and_named():
    edits = [[1, 0, 0, weight] for weight in np.random.default_rng(0).random(1000).tolist()]
    assert links.query({"seed": 1, "edits": edits}) == ("?v=1&seed=1&omitted=edits", ["edits"])
    assert read("omitted=edits")[1] == ["edits (too long for a link, and left out of it)"]
