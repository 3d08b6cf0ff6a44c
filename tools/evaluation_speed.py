"""Time `airas-eval` beside release 0.11.1 of the package that it replaces.

    python -m venv ../peer && ../peer/bin/pip install airas-eval==0.11.1
    python tools/evaluation_speed.py --peer ../peer

Both run as whole processes on the same files, in turn, and must report the same values.
Needs Linux, for the CPU time and peak memory of a child.
"""

import argparse
import json
import statistics
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from processes import machine, run

# name: (arguments, whether the peer can run it in reasonable time and memory)
CASES = {
    "--version": ("--version", True),
    "list": ("list", True),
    "multiobjective, 5,000 points": ("score multiobjective --inputs points_5000.json", True),
    "multiobjective, 100,000 points": ("score multiobjective --inputs points_100000.json", False),
    "multiobjective, 100,000 points, 3 objectives, all on the front": (
        "score multiobjective --inputs sphere.json",
        False,
    ),
    "classification, 300,000 × 10 probabilities": (
        "score classification --inputs classes.json",
        True,
    ),
    "compare, 10,000 examples": ("compare classification --a a_10000.json --b b_10000.json", True),
    "compare, 1,000,000 examples": (
        "compare classification --a a_1000000.json --b b_1000000.json",
        False,
    ),
}


def write_inputs(folder: Path) -> None:
    import numpy as np

    def save(name: str, **fields: np.ndarray) -> None:
        (folder / name).write_text(json.dumps({k: v.tolist() for k, v in fields.items()}))

    rng = np.random.default_rng(0)
    steps = np.linspace(0, 1, 500)
    front = np.column_stack([steps, 1 - np.sqrt(steps)])
    for n in (5_000, 100_000):
        first = rng.random(n)
        points = np.column_stack([first, 1 - np.sqrt(first) + rng.exponential(0.1, n)])
        save(
            f"points_{n}.json", points=points, reference_point=np.full(2, 2), reference_front=front
        )
    sphere = np.sqrt(rng.dirichlet(np.ones(3), 100_500))
    save(
        "sphere.json",
        points=sphere[500:],
        reference_point=np.full(3, 2),
        reference_front=sphere[:500],
    )
    truth = rng.integers(0, 10, 300_000)
    rows = np.exp(rng.normal(size=(len(truth), 10)) + 2 * np.eye(10)[truth])
    rows /= rows.sum(axis=1, keepdims=True)
    save(
        "classes.json",
        predicted_labels=rows.argmax(axis=1),
        reference_labels=truth,
        probabilities=rows,
    )
    for n in (10_000, 1_000_000):
        truth = rng.integers(0, 10, n)
        for side in "ab":
            guess = np.where(rng.random(n) < 0.8, truth, rng.integers(0, 10, n))
            save(f"{side}_{n}.json", predicted_labels=guess, reference_labels=truth)


def require_same_values(ours: str, theirs: str) -> None:
    first, second = (
        report.get("metrics") or report["comparisons"]["correct"]
        for report in map(json.loads, (ours, theirs))
    )
    for name, value in second.items():
        if abs(first[name] - value) > 1e-9:
            sys.exit(f"{name}: {first[name]} here, {value} in the peer")


def measure(
    programs: dict[str, Path], arguments: str, folder: Path, repeats: int
) -> dict[str, dict[str, float]]:
    commands = [[program, *arguments.split()] for program in programs.values()]
    warm_up = [run(command, folder).output for command in commands]
    if len(warm_up) == 2 and ".json" in arguments:
        require_same_values(*warm_up)
    rounds = [[run(command, folder) for command in commands] for _ in range(repeats)]
    return {
        name: {
            "cpu_seconds": round(statistics.median(usage.cpu_seconds for usage in runs), 3),
            "peak_mb": round(max(usage.peak_mb for usage in runs)),
        }
        for name, runs in zip(programs, zip(*rounds, strict=True), strict=True)
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--peer", type=Path, required=True, help="an environment with airas-eval")
    parser.add_argument("--repeats", type=int, default=3, help="timed runs of each case")
    parser.add_argument(
        "--out", type=Path, default=Path(__file__).parents[1] / "results/evaluation_speed.json"
    )
    args = parser.parse_args()
    ours = {"ours": Path(sys.executable).with_name("airas-eval")}
    both = ours | {"peer": args.peer.absolute() / "bin/airas-eval"}
    if not both["peer"].is_file():
        parser.error(f"{both['peer']} does not exist")
    cases = {}
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        # In a process of its own, as a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_inputs, folder).result()
        versions = {
            name: run([program, "--version"], folder).output.strip()
            for name, program in both.items()
        }
        for name, (arguments, with_peer) in CASES.items():
            cases[name] = measure(both if with_peer else ours, arguments, folder, args.repeats)
            print(name, cases[name], flush=True)
    result = {"machine": machine(), "versions": versions, "repeats": args.repeats, "cases": cases}
    args.out.write_text(json.dumps(result, indent=2) + "\n")


if __name__ == "__main__":
    main()
