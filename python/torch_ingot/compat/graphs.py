"""Training code whose state is on the host, where a graph's replay would not advance it."""

from types import ModuleType
from typing import Any

from torch_ingot import _C, compat
from torch_ingot._graph_checks import OptimizerChecks
from torch_ingot.compat.patching import around


def _refuse_in_capture(owner: type, method: str, reason: str) -> None:
    @around(owner, method)
    def call(original: Any, *args: Any, **kwargs: Any) -> Any:
        if _C.is_capturing():
            raise RuntimeError(f"a graph cannot capture {type(args[0]).__name__} here: {reason}")
        return original(*args, **kwargs)


def refuse_schedulers(module: ModuleType) -> None:
    for scheduler in vars(module).values():
        if isinstance(scheduler, type) and issubclass(scheduler, module.LRScheduler) and "step" in vars(scheduler):
            _refuse_in_capture(scheduler, "step", "it counts its steps on the host; call step() between replays")


def refuse_first_scale(module: ModuleType) -> None:
    reason = "it creates its scale, which every replay would reset; run one step before the capture"
    _refuse_in_capture(module.GradScaler, "_lazy_init_scale_growth_tracker", reason)


def refuse_weight_averaging(module: ModuleType) -> None:
    reason = "it counts its updates on the host; call update_parameters() between replays"
    _refuse_in_capture(module.AveragedModel, "update_parameters", reason)


def check_accelerator_graphs(module: ModuleType) -> None:
    if not hasattr(module, "Graph"):  # before PyTorch 2.13
        return

    @around(module.Graph, "capture_begin")
    def capture_begin(original: Any, self: Any, *args: Any, **kwargs: Any) -> None:
        original(self, *args, **kwargs)
        compat.enable(compat.When.GRAPH_CAPTURED)
        self._ingot_checks = OptimizerChecks(self)

    @around(module.Graph, "capture_end")
    def capture_end(original: Any, self: Any) -> None:
        if checks := vars(self).get("_ingot_checks"):
            checks.end_capture()
        original(self)

    @around(module.Graph, "reset")
    def reset(original: Any, self: Any) -> None:
        if checks := vars(self).pop("_ingot_checks", None):
            checks.end_capture()
        original(self)

    @around(module.Graph, "replay")
    def replay(original: Any, self: Any) -> None:
        if checks := vars(self).get("_ingot_checks"):
            checks.before_replay()
        original(self)
