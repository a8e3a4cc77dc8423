"""Run a command and measure what it costs."""

import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import cyclopts
import psutil


def run_cli(main: Callable[..., None]) -> None:
    """Run a benchmark's `main`, whose options take lists, as in `--seeds 1 2`."""
    cyclopts.App(
        default_command=main, default_parameter=cyclopts.Parameter(consume_multiple=True)
    )()


def measure_command(command: Sequence[str | Path], directory: Path) -> tuple[float, float]:
    """Return the seconds and the peak megabytes of a command with all its child processes."""
    start, peak_bytes = time.perf_counter(), 0
    with (directory / "log.txt").open("a") as log:
        process = psutil.Popen(command, cwd=directory, stdout=log, stderr=log)
        while process.poll() is None:
            with suppress(psutil.Error):
                processes = [process, *process.children(recursive=True)]
                peak_bytes = max(peak_bytes, sum(member.memory_info().rss for member in processes))
                process.wait(timeout=0.2)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, f"see {directory / 'log.txt'}")
    return time.perf_counter() - start, peak_bytes / 1e6
