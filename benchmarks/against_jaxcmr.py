"""Time `reinstate fit` and jaxcmr 0.1.1's ScipyDE on the same subjects, as whole processes.

Both get the same cleaned recalls and the same eleven bounded parameters. jaxcmr is installed into
an environment of its own beside this file. All 126 subjects take it over 20 minutes.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from timing import REINSTATE, check, machine, median_run, timed

import reinstate

HERE = Path(__file__).parent
# jaxcmr divides by zero at the bounds themselves.
MARGIN = 2.0**-23


def install_jaxcmr(python: str) -> Path:
    environment = HERE / ".jaxcmr"
    subprocess.run([python, "-m", "venv", environment], check=True)
    interpreter = environment / "bin" / "python"
    # pip refuses: jaxcmr needs Python 3.12, and one of its dependencies declares a cap below that.
    subprocess.run([interpreter, "-m", "pip", "install", "-q", "uv"], check=True)
    install = ["uv", "pip", "install", "-q", "--compile-bytecode", "--python", interpreter]
    subprocess.run([interpreter, "-m", *install, "jaxcmr==0.1.1"], check=True)
    return interpreter


def write_jaxcmr_inputs(data: reinstate.RecallData, folder: Path) -> tuple[Path, Path]:
    recalls = data.cleaned_recalls()[:, : data.presented.shape[1]]
    np.savez(
        folder / "lists.npz",
        subject=data.subject_index[:, None],
        listLength=data.list_lengths[:, None],
        pres_itemnos=data.presented,
        recalls=recalls,
    )
    parameters = reinstate.CMR().parameters
    bounds = {p.name: [p.bounds[0] + MARGIN, p.bounds[1] - MARGIN] for p in parameters}
    (folder / "bounds.json").write_text(json.dumps(bounds))
    return folder / "lists.npz", folder / "bounds.json"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", default="python3.12", help="the Python to install jaxcmr for")
    parser.add_argument("--subjects", type=int, help="fit only the first few, for a quick look")
    arguments = parser.parse_args()

    peer = install_jaxcmr(arguments.python)
    data, where = reinstate.read("example:peers"), []
    if arguments.subjects:
        data = data.select(subject=data.subjects[: arguments.subjects])
        where = ["--where", f"subject={','.join(map(str, data.subjects))}"]
    print(f"{data.summary()}; {machine()}", flush=True)

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        caches = {"NUMBA_CACHE_DIR": folder / "numba", "REINSTATE_CACHE_DIR": folder / "jax"}
        fit = [*REINSTATE, "fit", "example:peers", "--model", "cmr", *where]
        # Without --overwrite, a command would only open the finished fit.
        fit += ["--out", folder / "run", "--overwrite"]
        first = timed(fit, **caches)
        ours = median_run([*fit, "--no-report"], 5, **caches)
        reported = median_run(fit, 3, **caches)
        print(f"reinstate: {ours.seconds:.2f} s, {ours.peak_megabytes:.0f} MB", flush=True)
        theirs = timed([peer, HERE / "jaxcmr_fit.py", *write_jaxcmr_inputs(data, folder)])
        finite = np.isfinite(json.loads(theirs.output)).sum()
        print(
            f"jaxcmr: {theirs.seconds:.1f} s, {theirs.peak_megabytes:.0f} MB, {finite} finite fits"
        )

    met = [
        check("Times faster than jaxcmr", theirs.seconds / ours.seconds, at_least=100),
        check("Seconds for the first run, with compilation and report", first.seconds, at_most=60),
        check("Seconds that the report adds", reported.seconds - ours.seconds, at_most=10),
    ]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
