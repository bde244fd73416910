"""Which epoch was best, and when to stop."""

import math

from nanonet import checks
from nanonet.history import History
from nanonet.metrics import HIGHER_IS_BETTER

from .plan import Plan


class Judge:
    """Watches one measure. Without validation rows, the default falls back to the last weights."""

    def __init__(self, plan: Plan, metric_names: tuple[str, ...], validates: bool) -> None:
        names = ["loss", *metric_names]
        checks.one_of("monitor", plan.monitor, [None, *names, *(f"val_{name}" for name in names)])
        self.plan = plan
        self.keeps_best = plan.monitor is not None and (validates or plan.monitor != "val_loss")
        default = "val_loss" if validates else "loss"
        self.watched = plan.monitor if plan.monitor and self.keeps_best else default
        if self.watched.startswith("val_") and not validates:
            raise ValueError(f"monitor={plan.monitor!r} needs validation rows: pass validation=.")
        self._sign = -1 if HIGHER_IS_BETTER[self.watched.removeprefix("val_")] else 1
        self._seen, self._best, self._best_epoch = 0, math.inf, 0

    def best_epoch(self, history: History) -> int:
        """The first epoch with the best value so far, counted from 1; 0 if there is none."""
        for value in history.get(self.watched, [])[self._seen :]:
            self._seen += 1
            if self._sign * value < self._best:
                self._best, self._best_epoch = self._sign * value, self._seen
        return self._best_epoch

    def reason_to_stop(self, history: History) -> str | None:
        """The keyword of `fit` whose condition is met, if there is one."""
        target, patience = self.plan.target_loss, self.plan.patience
        if target is not None and history.epochs and history["loss"][-1] <= target:
            return "target_loss"
        if patience is not None and history.epochs - self.best_epoch(history) >= patience:
            return "patience"
        return None
