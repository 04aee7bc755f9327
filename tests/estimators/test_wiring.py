import numpy as np
import pytest

from hawkesviz.estimators.wiring import Knowledge

NAMES = ["light", "a", "b"]


def test_names_and_positions_mean_the_same():
    expected = [[False, False, False], [True, True, True], [True, False, True]]
    assert Knowledge.of(NAMES, ["light"], [("a", "b")]).allowed.tolist() == expected
    assert Knowledge.of(NAMES, np.array([0]), np.array([[1, 2]])).allowed.tolist() == expected
    assert Knowledge.of(NAMES).allowed.all()
    assert not Knowledge.of(NAMES).inputs.any()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"inputs": "light"}, r"list of components, such as \['light'\]"),
        ({"inputs": iter(["light"])}, "list of components"),
        ({"inputs": ["dark"]}, "input 'dark' is not one of the components"),
        ({"inputs": [3]}, "from 0 to 2"),
        ({"inputs": [True, False, False]}, "whole number"),
        ({"inputs": NAMES}, "none is left to explain"),
        ({"forbidden": ("a", "b")}, "pairs, such as .* but it holds 'a'"),
        ({"forbidden": (1, 2)}, "pairs"),
        ({"forbidden": "ab"}, "pairs"),
        ({"forbidden": {"a": "b"}}, "pairs"),
        ({"forbidden": [{"a", "b"}]}, "pairs"),
        ({"forbidden": [("a", "b", "a")]}, "pairs"),
        ({"forbidden": [("a", "c")]}, "forbidden target 'c' is not one of the components"),
    ],
)
def test_bad_wiring_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        Knowledge.of(NAMES, **arguments)
