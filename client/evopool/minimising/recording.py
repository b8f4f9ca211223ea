"""What happens to a call's result when it arrives, before its turn to merge."""

from evopool.minimising.log import CallLog
from evopool.minimising.saving import Saver
from evopool_core.minimising.calls import coordinates, read_outcome
from evopool_core.pool.local import CtrlC, Workers
from evopool_core.pool.tasks import Result, Task


class RecordedWorkers:
    """Logs and saves each result. If the workers or the log fail, the run ends as at Ctrl-C."""

    def __init__(
        self, workers: Workers, ctrl_c: CtrlC, log: CallLog | None, saver: Saver | None
    ) -> None:
        self._workers, self._ctrl_c, self._log, self._saver = workers, ctrl_c, log, saver
        self._out: dict[int, Task] = {}
        self._recalled: list[Result] = []
        self.breakdown: tuple[Exception, list[Task]] | None = None  # with the tasks that were out

    def submit(self, task: Task) -> None:
        if self._saver and (result := self._saver.recall(task)):
            self._recalled.append(result)
            return
        self._out[task.number] = task
        try:
            self._workers.submit(task)
        except Exception as error:
            self._break_down(error)

    def collect(self, seconds: float) -> Result | None:
        if self._recalled:
            return self._recalled.pop()
        try:
            result = self._workers.collect(seconds)
            return result if result and self._record(result) else None
        except KeyboardInterrupt:  # in a call, or in a process of the user's executor
            self._ctrl_c.press()
        except Exception as error:
            self._break_down(error)
        return None

    def stop(self) -> list[Result]:
        recalled, self._recalled = self._recalled, []
        return [*recalled, *filter(self._record, self._workers.stop())]

    def _break_down(self, error: Exception) -> None:
        if not self._ctrl_c.pressed:  # which may have killed the executor's processes
            self.breakdown = error, list(self._out.values())
            self._ctrl_c.press()

    def _record(self, result: Result) -> bool:
        task = self._out.pop(result.number)
        if self._ctrl_c.pressed and read_outcome(result).error:
            return False  # Ctrl-C also reaches the programs that a call has started
        if self._log:
            outcome, x = read_outcome(result), coordinates(task.payload).tolist()
            try:
                residuals = coordinates(outcome.residuals).tolist() or None
                self._log.write(
                    x, outcome.value, outcome.seconds, outcome.error, outcome.outputs, residuals
                )
            except OSError as error:
                self._break_down(error)
        if self._saver:
            self._saver.note(task, result)
        return True
