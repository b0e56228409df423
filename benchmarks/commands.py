"""Every command as a whole process, and every analysis from Python, on four sizes of data."""

import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from psifr import fr
from timing import PEERS, REINSTATE, SHARED, VECTORS, check, machine, median_run, timed

import reinstate
from reinstate.analysis import MEASURES


def seconds(function: object, *arguments: object) -> float:
    started = time.perf_counter()
    function(*arguments)  # type: ignore[operator]
    return time.perf_counter() - started


def sources(scratch: str) -> dict[str, Path]:
    table = reinstate.read(PEERS).to_frame()
    tenfold = pd.concat(table.assign(subject=table["subject"] + 1000 * n) for n in range(10))
    reinstate.read(tenfold).write(f"{scratch}/tenfold.csv")
    people = [line // 80 for line in range(1200)]
    forty = reinstate.read(
        SHARED / "data/classic/fr40-1.txt", length=40, intrusions=[88, 50], subjects=people
    )
    forty.write(f"{scratch}/forty.csv")
    return {
        "12 lists": SHARED / "data/peers/small.csv",
        "1,200 lists of 40": Path(scratch, "forty.csv"),
        "The 171": PEERS,
        "Ten times the 171": Path(scratch, "tenfold.csv"),
    }


def commands(files: dict[str, Path], run: Path) -> list[bool]:
    fitted, times, peak = ["--model", "cmr", "--params", run / "fits.csv"], {}, 0.0
    options = {
        "analyze": ["--measure", "lag-crp"],
        "convert": ["--out", run / "converted.parquet", "--overwrite"],
        "fit": ["--model", "cmr", "--out", run, "--no-report", "--overwrite"],
        "report": ["--fit", run, "--overwrite"],
        "score": fitted,
        "simulate": [*fitted, "--out", run / "simulated.csv", "--overwrite"],
    }
    for label, path in files.items():
        for name, more in options.items():
            # A first run fills the caches, which the larger sets then share.
            last = [timed([*REINSTATE, name, path, *more]) for _ in range(1 + ("lists" in label))][
                -1
            ]
            times[label, name], peak = last.seconds, max(peak, last.peak_megabytes)
            print(
                f"{label}, {name}: {last.seconds:.1f} s, {last.peak_megabytes:.0f} MB", flush=True
            )
    return [
        check("Seconds for --help", median_run([*REINSTATE, "--help"], 5).seconds, at_most=0.3),
        check("Seconds to analyse 12 lists", times["12 lists", "analyze"], at_most=1),
        check(
            "Ten times the fit",
            times["Ten times the 171", "fit"] / times["The 171", "fit"],
            at_most=12,
        ),
        check("Peak megabytes", peak, at_most=4000),
    ]


def functions(files: dict[str, Path]) -> list[bool]:
    more = dict.fromkeys(("semantic-crp", "distance-rank"), (reinstate.read_vectors(VECTORS),))
    more |= dict.fromkeys(("category-crp", "arc", "lbc"), ("task",))
    times = {}
    for label, path in files.items():
        data = reinstate.read(path)
        usable = [n for n in MEASURES if data.has_column("task") or n not in (*more, "irt")]
        times[label] = {
            n: min(seconds(MEASURES[n], data, *more.get(n, ())) for _ in range(2)) for n in usable
        }
    print("Milliseconds", (1000 * pd.DataFrame(times)).round(1).to_string(), sep="\n")

    data = reinstate.read(PEERS)
    table = data.to_frame()
    scored = fr.merge_free_recall(
        table.assign(list=100 * table["session"] + table["list"])
        .iloc[:, :6]
        .drop(columns="session")
    )
    met = [
        check(
            f"{name}, times psifr's speed",
            seconds(theirs, scored) / times["The 171"][name],
            at_least=20,
        )
        for name, theirs in (("lag-crp", fr.lag_crp), ("lag-rank", fr.lag_rank))
    ]
    truth = SHARED / "reference/cmr_params.csv"
    million = [
        seconds(lambda: reinstate.simulate(reinstate.CMR(), data, truth, repeats=62))
        for _ in range(2)
    ]
    return [*met, check(f"Seconds to simulate {62 * len(data):,} lists", million[1], at_most=5)]


print(machine())
with tempfile.TemporaryDirectory() as scratch:
    files = sources(scratch)
    parts = {
        "commands": lambda: commands(files, Path(scratch, "run")),
        "functions": lambda: functions(files),
    }
    met = [all(parts[name]()) for name in sys.argv[1:] or parts]
sys.exit(not all(met))
