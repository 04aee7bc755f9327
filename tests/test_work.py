import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info

import hawkesviz as hz
from hawkesviz import work


def blas_threads():
    return [library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"]


def test_parallel_keeps_order_and_nests():
    table = work.parallel(lambda row: work.parallel(lambda column: (row, column), range(5)), range(7))
    assert table == [[(row, column) for column in range(5)] for row in range(7)]


@pytest.mark.parametrize(
    ("threads", "shares"),
    [(2, [2]), (2, [1, 1]), (2, [1, 1, 1, 1, 2]), (8, [2, 2, 2]), (4, [1, 1, 1, 1, 2, 2])],
)
def test_threads_that_the_last_items_leave_idle_go_to_their_nested_work(threads, shares):
    with work.threads(threads):
        assert work.parallel(lambda _: work.available_threads(), shares) == shares
        assert work.available_threads() == threads


def test_an_error_in_any_item_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        work.parallel(lambda item: 1 / (item - 17), range(40))


def test_blas_is_serial_in_whichever_thread_asks_and_is_restored():
    def inside():
        with work.serial_blas():
            return blas_threads()

    first = inside()
    before = blas_threads()
    with ThreadPoolExecutor(1) as other:
        assert set(first) == set(other.submit(inside).result()) == {1}
    assert blas_threads() == before


@pytest.mark.parametrize("estimator", [hz.HawkesLasso(), hz.ERMLRClassifier(), hz.HawkesClassifier()])
def test_a_fit_shows_progress_and_can_be_cancelled(estimator):
    seen = []

    def watcher(progress):
        seen.append(progress)
        if progress.fraction > 0.4:
            raise work.Cancelled

    paths = hz.scenario(1, 10).simulate(60, 5)
    with pytest.raises(work.Cancelled), work.watching(watcher):
        estimator.fit(paths)
    assert any(progress.stage for progress in seen)
    assert len({progress.fraction for progress in seen}) > 2


def test_the_library_does_not_import_the_page():
    code = (
        "import sys, hawkesviz as hz;"
        "[getattr(hz, name) for name in hz.__all__ if name != 'Explorer'];"
        "assert not {'panel', 'bokeh', 'holoviews'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
