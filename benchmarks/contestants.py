"""Each framework's way of doing a job, over and over. It calls `report(cost)` after each round.

A job is "fit" (an epoch), "one" (predicting single samples) or "many" (predicting all the rows).
"""

import sys
from collections.abc import Callable

from workloads import OPTIMIZERS, Workload

from nanonet.backend import compiled

Report = Callable[[float], None]


def predict_for_ever(predict: Callable, x, workload: Workload, job: str, report: Callable) -> None:
    inputs = [x] if job == "many" else [x[i : i + 1] for i in range(workload.calls(job))]
    while True:
        for each in inputs:
            predict(each)
        report()


def run_nanonet(workload: Workload, job: str, report: Report, fast: bool = False) -> None:
    if fast:
        import numba  # noqa: F401  (so that its absence is an error)

        compiled.WORTHWHILE = 0  # compile in the warm-up, as a longer run soon would
    else:
        sys.modules["numba"] = None
    model = workload.model()
    x, y = workload.data(max(model.layers[-1].output_shape[0], 2))
    cost, _ = model.gradients(x[:8], y[:8])
    if job != "fit":
        model.build(x, y)
        predict_for_ever(model.predict, x, workload, job, lambda: report(cost))
    model.fit(
        x,
        y,
        optimizer=OPTIMIZERS[workload.optimizer](),
        batch_size=workload.batch,
        epochs=10**6,
        callbacks=[lambda model, history: report(cost)],
        progress=False,
    )


def run_torch(
    workload: Workload, job: str, report: Report, fused: bool, last: bool, device: str = "cpu"
) -> None:
    import torch
    from torch.nn import functional
    from torch_twin import twin

    model = workload.model()
    net, (outputs,) = twin(model).to(device), model.layers[-1].output_shape
    x, y = (torch.from_numpy(each).to(device) for each in workload.data(max(outputs, 2)))
    loss = functional.cross_entropy
    if outputs == 1:
        loss, y = functional.binary_cross_entropy_with_logits, y[:, None].to(x.dtype)
    if x.ndim == 4:
        layout = torch.channels_last if last else torch.contiguous_format
        x = x.permute(0, 3, 1, 2).contiguous(memory_format=layout)
        net = net.to(memory_format=layout)
    cost = loss(net(x[:8]), y[:8]).item()

    @torch.inference_mode()
    def predict(inputs: torch.Tensor):
        if len(inputs) == 1:
            return net(inputs).argmax(1).numpy()
        parts = inputs.split(64 if x.ndim == 4 else 1024)
        return torch.cat([net(part).argmax(1) for part in parts]).numpy()

    if job != "fit":
        net.eval()
        predict_for_ever(predict, x, workload, job, lambda: report(cost))
    if workload.optimizer == "adam":
        optimizer = torch.optim.Adam(net.parameters(), 0.001, fused=fused)
    else:
        momentum = 0.9 if workload.optimizer == "momentum" else 0
        optimizer = torch.optim.SGD(net.parameters(), 0.01, momentum, fused=fused)
    while True:
        order, total = torch.randperm(len(x), device=device), 0.0
        batches = (each[order].split(workload.batch) for each in (x, y))
        for inputs, targets in zip(*batches, strict=True):
            optimizer.zero_grad()
            batch_cost = loss(net(inputs), targets)
            batch_cost.backward()
            optimizer.step()
            total += batch_cost.item() if device == "cpu" else batch_cost.detach()
        float(total)  # fit keeps the epoch's loss too; on a GPU, this waits for the last step
        report(cost)
