"""What every stage script does around its own work."""

import gc
import sys
from collections.abc import Callable
from pathlib import Path

from tabfit.common.cluster import use_scheduler
from tabfit.common.core_sharing import claim_cores
from tabfit.common.errors import exit_on_error
from tabfit.common.parallel import limit_threads
from tabfit.common.progress import show_progress
from tabfit.common.settings import ComputeSettings, load_params, parse_settings
from tabfit.distributed.restrictions import check_partitioned_params

PROGRESS_INTERVAL_SECONDS = 5


def run_stage(main: Callable[[], None]) -> None:
    gc.freeze()  # Imported objects live until exit, so no collection needs to scan them.
    gc.enable()
    if str(Path.cwd()) not in sys.path:  # The project's own classes are imported from custom/.
        sys.path.insert(0, str(Path.cwd()))
    with exit_on_error():
        params = load_params()
        check_partitioned_params(params)
        settings = parse_settings("compute", params.get("compute"), ComputeSettings)
        with (
            claim_cores() as thread_count,
            use_scheduler(settings.scheduler),
            show_progress(PROGRESS_INTERVAL_SECONDS),
        ):
            limit_threads(settings.threads or thread_count)
            main()
