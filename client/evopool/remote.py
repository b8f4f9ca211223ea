"""Following a run on a cluster; starting a fit there, and fetching its model."""

import math
import time
from collections.abc import Callable
from http import HTTPStatus

from evopool.progress import ProgressDisplay, warn
from evopool_core.errors import InputError
from evopool_core.pool.problem import Progress
from evopool_core.protocol.client import RefusedError, StoreClient, StoreUnavailableError
from evopool_core.protocol.fits import pack_dataset
from evopool_core.protocol.messages import RunStatus
from evopool_core.regression import tuning
from evopool_core.regression.complexity import READABLE_SIZE
from evopool_core.regression.data.abridging import abridged
from evopool_core.regression.data.dataset import Dataset
from evopool_core.regression.model import Model
from evopool_core.regression.model.outputs import model_of
from evopool_core.regression.search.request import FitRequest
from evopool_core.regression.typed_loss import NAMES
from evopool_core.regression.validation.folds import pool_for
from evopool_core.tables.table import MAX_FILE_BYTES

FIRST_CONTACT_SECONDS = 5.0  # a mistyped URL should not take long to show
RESTART_SECONDS = 60.0  # once the store has answered
FOLLOWING_SECONDS = 3600.0  # with a run under way
NOTICE_DELAY_SECONDS = 2.0  # a restart that is over by then is not worth a word
FASTEST_POLL_SECONDS, SLOWEST_POLL_SECONDS = 0.03, 0.5
MOST_UPLOADS = 5  # an upload goes with the last run that used it, as in a parallel grid search


class RunFailedError(OSError):
    """The cluster gave the run up. Its best so far is still stored."""


class Cluster:
    """The store at a URL, for a person: `say` hears what holds a run back."""

    def __init__(self, url: str, say: Callable[[str], None]) -> None:
        self._say = say
        self._trouble_since, self._said = math.inf, ""
        self.store = StoreClient(url, FIRST_CONTACT_SECONDS, outage=self)

    def start(
        self,
        dataset: Dataset,
        request: FitRequest,
        name: str | None = None,
        seconds_used: float = 0.0,
    ) -> RunStatus:
        started = time.monotonic() - seconds_used
        packed = pack_dataset(dataset)
        if len(packed) > MAX_FILE_BYTES:
            raise InputError(
                f"the table's numbers take {len(packed) >> 20:,} MiB, and a store takes at most "
                f"{MAX_FILE_BYTES >> 20:,} MiB; fit it locally, or use fewer rows or columns"
            )
        fields = request.model_dump(mode="json") | {"name": name}
        for _ in range(MOST_UPLOADS - 1):
            try:
                return self._upload_and_start(packed, fields, started)
            except RefusedError as error:
                if error.status != HTTPStatus.NOT_FOUND:
                    raise
        return self._upload_and_start(packed, fields, started)

    def follow(self, run: str, display: ProgressDisplay | None = None) -> RunStatus:
        """Wait for a run to end, through any restart of the cluster."""
        status, started = self.store.status(run), time.monotonic()
        self.store.patience_seconds = FOLLOWING_SECONDS
        while status.state == "running":
            self._mention(status.notice)
            if display:
                best = status.best.error
                progress = Progress(status.evaluations, math.inf if best is None else best)
                display.update(progress, status.seconds, status.budget, status.time_limit)
            waited = time.monotonic() - started
            time.sleep(min(FASTEST_POLL_SECONDS + waited / 50, SLOWEST_POLL_SECONDS))
            try:
                status = self.store.status(run)
            except StoreUnavailableError as error:
                raise StoreUnavailableError(f"{error}; run {run} goes on when it is back") from None
        return status

    def follow_or_cancel(self, run: str, display: ProgressDisplay | None) -> RunStatus:
        """As in a local run, Ctrl-C stops the run and keeps the best so far."""
        try:
            return self.follow(run, display)
        except KeyboardInterrupt:
            self.store.patience_seconds = FIRST_CONTACT_SECONDS
            return self.store.cancel(run)

    def model(self, run: str) -> Model:
        return Model.from_json(self.store.model(run))

    def began(self, cause: object) -> None:
        if self.store.patience_seconds > FIRST_CONTACT_SECONDS:
            self._mention(f"Waiting: {cause}.")

    def ended(self) -> None:
        self.store.patience_seconds = max(self.store.patience_seconds, RESTART_SECONDS)

    def _upload_and_start(
        self, packed: bytes, fields: dict[str, object], started: float
    ) -> RunStatus:
        dataset = self.store.upload(packed).id
        return self.store.start(
            fields | {"dataset": dataset, "seconds_used": time.monotonic() - started}
        )

    def _mention(self, trouble: str | None) -> None:
        if not trouble:
            self._trouble_since, self._said = math.inf, ""
            return
        now = time.monotonic()
        self._trouble_since = min(self._trouble_since, now)
        if trouble != self._said and now >= self._trouble_since + NOTICE_DELAY_SECONDS:
            self._say(trouble)
            self._said = trouble


def require_success(status: RunStatus) -> None:
    if status.state == "failed":
        raise RunFailedError(
            f"run {status.id} failed: {status.error}. Its best so far is kept: `evopool result "
            f"{status.id}` shows it, and `evopool extend` tries again"
        )


def fit_remotely(
    url: str,
    dataset: Dataset,
    request: FitRequest,
    seconds_used: float,
    display: ProgressDisplay | None,
    keep_run: bool,
) -> tuple[Model, str | None]:
    """Give the model, and the run's id if the run is still on the cluster.

    A run that is not kept needs only the rows that its search depends on. The report is made here.
    """
    cluster, started = Cluster(url, warn), time.monotonic() - seconds_used
    sample = None if keep_run or _needs_all_rows(request) else abridged(dataset)
    seconds_used = time.monotonic() - started + (_report_seconds(dataset) if sample else 0)
    with cluster.store:
        run = cluster.start(sample or dataset, request, None, seconds_used).id
        pool = pool_for(dataset.observations, request) if sample else None
        require_success(status := cluster.follow_or_cancel(run, display))
        if pool and status.state != "running":  # with no coordinator, a cancelled one still is
            pool.restore(cluster.store.pool(run))
            model = model_of(pool, pool.problem.report(), dataset, request.seed)
        else:
            model = cluster.model(run)
        if keep_run:
            return model, run
        cluster.store.patience_seconds = FIRST_CONTACT_SECONDS
        try:
            cluster.store.delete(run)
        except StoreUnavailableError as error:  # which must not cost the model
            warn(f"Run {run} is still on the cluster, since {error}. `evopool delete` removes it.")
            return model, run
        return model, None


def _needs_all_rows(request: FitRequest) -> bool:
    """Folds split them, and a form or a typed loss is prepared on them."""
    is_sampled = request.resolved_settings().sample_rows
    return bool(request.folds or request.form or request.loss not in NAMES or not is_sampled)


def _report_seconds(dataset: Dataset) -> float:
    """Estimate the report on all rows, which a time limit must leave room for."""
    node_rows = tuning.MOST_NODE_ROWS + READABLE_SIZE * dataset.summary.train_rows
    return node_rows * tuning.SECONDS_PER_NODE_ROW
