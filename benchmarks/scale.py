"""The time of each public feature at a small, a usual and a tenfold size, on two threads.

python -m benchmarks.scale [lasso] [features] [commands] [growth] [diagnostics]

`benchmarks.large` has the recommended fit on large networks; `benchmarks.curves` has the curves.
"""

import io
import resource
import subprocess
import sys
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import hawkesviz as hz
from benchmarks.common import DATA, compile_sources, report, timed
from hawkesviz import work

SIZES = (10, 100), (25, 600), (25, 6000)  # components and paths
END = 5
FORECASTS = 10  # paths that are forecast, whatever the size


def network(size, n_classes=1, baseline=0.2):
    """On average four random edges of 0.15 a component. Classes differ by ±30% on each edge."""
    random = np.random.default_rng(size)
    edges = 0.15 * (random.random((size, size)) < 4 / size)
    factors = random.uniform(0.7, 1.3, (n_classes, size, size)) if n_classes > 1 else [1]
    return hz.HawkesMixture([hz.HawkesModel(baseline, edges * factor, 3.0) for factor in factors])


def three_classes(size, n_paths):
    truth = network(size, 3, baseline=0.5)
    return truth, truth.simulate(n_paths, END)


def first_edge(model):
    target, source = np.argwhere(model.adjacency)[0].tolist()
    return source, target


def print_table(unit, columns):
    print(f"| {unit} |", " | ".join(f"M = {size}, n = {n_paths}" for size, n_paths in SIZES), "|")
    print("| --- " * (1 + len(SIZES)) + "|")
    for name in columns[0]:
        cells = (f"{column[name]:,.{int(column[name] < 100)}f}" for column in columns)
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


def feature_times(size, n_paths):
    truth, paths = three_classes(size, n_paths)
    frame, trials, plug_in = paths.to_frame(), paths.to_trials(), hz.PlugInClassifier(3.0).fit(paths)
    one_class, ours, first = paths[paths.labels == 0], hz.HawkesClassifier(), truth.models[0]

    def save_and_load():
        hz.save(ours, file := io.BytesIO())
        return hz.load(file.getvalue())

    calls = {
        "simulate": lambda: truth.simulate(n_paths, END),
        "read_events, a DataFrame": lambda: hz.read_events(frame, trials),
        "summarize": lambda: hz.summarize(paths),
        "log_likelihood, three classes": lambda: truth.log_likelihood(paths),
        "HawkesLasso(3)": lambda: hz.HawkesLasso(3.0).fit(paths),
        "HawkesLasso()": lambda: hz.HawkesLasso().fit(paths),
        'HawkesLasso(3, criterion="cv")': lambda: hz.HawkesLasso(3.0, criterion="cv").fit(paths),
        "ERMLRClassifier(3)": lambda: hz.ERMLRClassifier(3.0).fit(paths),
        "cross_validate, PI": lambda: hz.cross_validate(plug_in, paths),
        "HawkesNetwork(), one class": lambda: hz.HawkesNetwork().fit(one_class),
        "backtest, one class": lambda: hz.backtest(one_class),
        "HawkesClassifier()": lambda: ours.fit(paths),  # The rest use this fit.
        "predict": lambda: ours.predict(paths),
        "edge_table": lambda: hz.edge_table(ours),
        "save and load": save_and_load,
        "goodness_of_fit": lambda: hz.goodness_of_fit(ours, paths),
        "lag_profile, one class": lambda: hz.lag_profile(paths, ours, *first_edge(first), label=0),
        "attribute": lambda: hz.attribute(ours, paths).to_frame(),
        f"forecast, {FORECASTS} paths": lambda: hz.forecast(ours, paths[:FORECASTS], horizon=1).to_frame(),
        "report": lambda: hz.report(paths, ours),
    }
    return {"events": paths.n_events} | {name: 1e3 * timed(call, 3, 0.5)[0] for name, call in calls.items()}


def features():
    feature_times(*SIZES[0])  # to load the compiled code
    print_table("ms", [feature_times(*size) for size in SIZES])


def command_seconds(folder, line, repeats=1):
    """From the start of a new process to its end."""
    command = sys.executable, "-c", "from hawkesviz.cli import main; main()"
    words = [word.format(folder=folder) for word in line.split()]
    return timed(partial(subprocess.run, [*command, *words], check=True, capture_output=True), repeats)[0]


def command_times(size, n_paths):
    paths = three_classes(size, n_paths)[1]
    with tempfile.TemporaryDirectory() as folder:
        for name, some in ("all", paths), ("few", paths[:FORECASTS]):
            some.to_frame().to_csv(Path(folder, f"{name}.csv"), index=False)
            some.to_trials().to_csv(Path(folder, f"{name}.trials.csv"), index=False)
        every, few = (
            f"{{folder}}/{name}.csv --trials {{folder}}/{name}.trials.csv" for name in ("all", "few")
        )
        model, seconds = "{folder}/model.hawkes", partial(command_seconds, folder)
        return {
            "events": paths.n_events,
            "fit": seconds(f"fit {every} -o {model}"),
            "predict": seconds(f"predict {model} {every}", repeats=3),
            f"forecast, {FORECASTS} paths": seconds(f"forecast {model} {few} --horizon 1"),
        }


def commands():
    compile_sources()
    columns = [command_times(*size) for size in SIZES]
    print_table("seconds", columns)
    report("Seconds for hawkesviz predict at the usual size", columns[1]["predict"], high=1.5)
    if not DATA.is_dir():
        print("Skipped the football data, which is not at ../shared/data.")
        return
    with tempfile.TemporaryDirectory() as folder:
        for name in ("football.csv", "football.trials.csv"):
            Path(folder, name).write_bytes((DATA / "events" / name).read_bytes())
        line = "fit {folder}/football.csv --trials {folder}/football.trials.csv -o {folder}/model.hawkes"
        seconds = command_seconds(folder, line + " --report {folder}/report.html")
    report("Seconds for hawkesviz fit --report on the football data", seconds, high=8)


def growth():
    """One long recording, so that nothing gains from short paths. The fit is that of the shorter one."""
    model = network(25).models[0]
    few, many = (model.simulate(1, end_time) for end_time in (10_000, 100_000))
    fit = hz.HawkesNetwork().fit(few)
    calls = {
        "attribute": partial(hz.attribute, fit),
        "forecast": partial(hz.forecast, fit, horizon=10),
        "goodness_of_fit": partial(hz.goodness_of_fit, fit),
    }
    print(f"From {few.n_events:,} events to {many.n_events:,}")
    for name, call in calls.items():
        short, long = (timed(partial(call, paths), 4, 3)[0] for paths in (few, many))
        report(f"    {name}, {short:.3f} s and {long:.3f} s: ratio", long / short, high=12)


def _fit_lasso(size, n_paths, threads):
    with work.threads(threads):
        hz.HawkesLasso(3.0).fit(network(5).simulate(30, END))  # to load the compiled code
        paths = network(size).simulate(n_paths, END)
        seconds, _ = timed(lambda: hz.HawkesLasso(3.0).fit(paths).decay_, 3, 2)
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9, paths.n_events


def fit_lasso(size, n_paths, threads=2):
    """Seconds and gigabytes, in a process of its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        seconds, gigabytes, events = process.submit(_fit_lasso, size, n_paths, threads).result()
    print(f"Lasso, M = {size}, n = {n_paths}, {events:,} events, {threads} threads:", end=" ")
    print(f"{seconds:.2f} s, {gigabytes:.2f} GB", flush=True)
    return seconds, gigabytes


def lasso():
    seconds, gigabytes = fit_lasso(500, 2000)
    report("    seconds", seconds, high=2)
    report("    gigabytes", gigabytes, high=1.5)
    report("    speed-up on a twentieth of the paths", seconds / fit_lasso(500, 100)[0], 2)
    report("    speed-up from the second thread", fit_lasso(500, 2000, 1)[0] / seconds, 1.6)
    fit_lasso(1000, 2000)
    few, many = (fit_lasso(50, n_paths)[0] for n_paths in (1000, 10_000))
    report("    cost of ten times the paths", many / few, high=12)


def diagnostics():
    truth, paths = three_classes(*SIZES[-1])
    model = truth.models[0]
    seconds = timed(lambda: hz.lag_profile(paths, model, *first_edge(model)))[0]
    report(f"Seconds for lag_profile on {paths.n_events:,} events", seconds, high=1)
    hz.goodness_of_fit(model, paths[:100])  # to load the compiled code
    for size in (400, 1000):
        model = network(size).models[0]
        paths = model.simulate(1, 500_000 / size)
        seconds = timed(partial(hz.goodness_of_fit, model, paths), 1)[0]
        print(f"Seconds for goodness_of_fit at M = {size} on {paths.n_events:,} events: {seconds:.1f}")


if __name__ == "__main__":
    warnings.simplefilter("ignore", hz.FitWarning)
    # A new process inherits its parent's peak memory, so the Lasso's come first.
    parts = {part.__name__: part for part in (lasso, features, commands, growth, diagnostics)}
    for name in sys.argv[1:] or parts:
        parts[name]()
