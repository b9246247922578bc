"""How the weights are updated."""

import torch
from torch import Tensor, nn

from anyschema import processes
from anyschema.settings import Settings

_PRETRAINED = ("backbone.layers", "backbone.positions", "backbone.types", "backbone.norm")
_ENCODER_MATRICES = ("backbone.layers", "queries.projections")

_NEWTON_SCHULZ_GAIN = 3.4445**5
"""By how much Muon's five iterations multiply a singular value that is too small to reach one."""


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies bfloat16 itself. Without that it is many times slower than float32."""
    return device.type == "cuda" or torch.cpu._is_avx512_bf16_supported()


class Float32Muon(torch.optim.Muon):
    """Muon for a CPU without bfloat16. It keeps the same state, so a run can move from one to the other."""

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            weights = sorted((weight for weight in group["params"] if weight.grad is not None), key=Tensor.numel)
            own_updates = []
            for number, weight in enumerate(weights):
                momentum = self.state[weight].setdefault("momentum_buffer", torch.zeros_like(weight))
                momentum.lerp_(weight.grad, 1 - group["momentum"])
                is_own = number % processes.COUNT == processes.RANK
                own_updates.append(
                    orthogonalised(weight.grad.lerp(momentum, group["momentum"]))
                    if is_own
                    else torch.zeros_like(weight)
                )
            for weight, update in zip(weights, processes.each_summed(own_updates), strict=True):
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(update, alpha=group["lr"] * 0.2 * max(weight.shape) ** 0.5)


def orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with its singular values brought near one. In float32, this is quicker than Muon's iterations."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    matrix = matrix / matrix.norm().clamp_min(1e-7)
    squares, directions = torch.linalg.eigh(matrix @ matrix.T)
    scales = (squares.clamp_min(0) + _NEWTON_SCHULZ_GAIN**-2).rsqrt()
    return (directions * scales) @ directions.T @ matrix


class Optimizers:
    """AdamW, with Muon for the matrices of the encoder's layers if the settings give it a rate."""

    def __init__(self, network: nn.Module, settings: Settings) -> None:
        matrices: list[nn.Parameter] = []
        pretrained: list[nn.Parameter] = []
        new: list[nn.Parameter] = []
        for name, weight in network.named_parameters():
            if settings.muon_rate and weight.ndim == 2 and name.startswith(_ENCODER_MATRICES):
                matrices.append(weight)
            elif weight.requires_grad:
                (pretrained if name.startswith(_PRETRAINED) else new).append(weight)
        self._settings = settings
        self._all: list[torch.optim.Optimizer] = [
            torch.optim.AdamW([{"params": pretrained}, {"params": new}], betas=(0.9, 0.98), fused=True)
        ]
        if matrices:
            muon = torch.optim.Muon if has_bfloat16(matrices[0].device) else Float32Muon
            self._all.append(muon(matrices, weight_decay=0.01, momentum=0.9, adjust_lr_fn="match_rms_adamw"))

    def step(self, number: int) -> None:
        """Make the update of this step, which counts from one, and clear the gradients."""
        settings = self._settings
        share = min(
            1, number / settings.warmup, (settings.steps + 1 - number) / max(1, settings.decay * settings.steps)
        )
        groups = [group for optimizer in self._all for group in optimizer.param_groups]
        for group, rate in zip(groups, (settings.encoder_rate, settings.rate, settings.muon_rate), strict=False):
            group["lr"] = share * rate
        for optimizer in self._all:
            optimizer.step()
            optimizer.zero_grad()

    def state_dict(self) -> list[dict[str, object]]:
        return [optimizer.state_dict() for optimizer in self._all]

    def load_state_dict(self, saved: list[dict[str, object]]) -> None:
        for optimizer, state in zip(self._all, saved, strict=True):
            optimizer.load_state_dict(state)
