"""A copy of a network on each device, in the arithmetic that suits it."""

import copy
from collections.abc import Callable, Sequence
from queue import SimpleQueue

import torch
from numpy.typing import NDArray
from torch import Tensor

from genecad.errors import GenecadError
from genecad.models.network import Network
from genecad.scoring.cpu_layers import speed_up
from genecad.scoring.devices import has_bfloat16
from genecad.scoring.int8 import has_int8

Device = torch.device | str


class Replicas:
    def __init__(
        self,
        network: Network,
        device: Device | Sequence[Device],
        precision: str,
        skip_intergenic: bool,
    ) -> None:
        devices = [device] if isinstance(device, Device) else device
        self.devices = [torch.device(each) for each in devices]
        self.on_gpu = self.devices[0].type == "cuda"
        floats = "bfloat16" if all(map(has_bfloat16, self.devices)) else "float32"
        if precision == "auto":
            precision = "int8" if has_int8(network, self.devices[0]) else floats
        if precision == "int8" and not has_int8(network, self.devices[0]):
            raise GenecadError("--precision int8 needs a compact model and an x86 CPU with AVX2")
        self.precision = precision
        dtype = getattr(torch, floats if precision == "int8" else precision)
        self._free: SimpleQueue[tuple[torch.device, Network]] = SimpleQueue()
        for each in self.devices:
            replica = copy.deepcopy(network).eval().requires_grad_(False).to(each)
            if not self.on_gpu:
                speed_up(replica, int8=precision == "int8")
                if skip_intergenic:
                    replica.skip_on_cpu()
            self._free.put((each, replica.to(dtype)))

    @torch.inference_mode()
    def call(self, function: Callable[..., Tensor], *arrays: NDArray) -> NDArray:
        """`function(network, *tensors)` on a free device."""
        inputs = [torch.from_numpy(each) for each in arrays]
        if not self.on_gpu:
            self._free.put(replica := self._free.get())  # Threads share the CPU's copy.
            return function(replica[1], *inputs).numpy()
        with torch.cuda.device(self.devices[0]):  # Or pinning would take memory on GPU 0.
            inputs = [each.pin_memory() for each in inputs]
        # A GPU is held only while its work is queued, so the next call follows without a gap.
        device, network = self._free.get()
        try:
            with torch.cuda.device(device):
                on_device = [each.to(device, non_blocking=True) for each in inputs]
                result = function(network, *on_device).to("cpu", non_blocking=True)
                done = torch.cuda.Event(blocking=True)
                done.record()
        finally:
            self._free.put((device, network))
        done.synchronize()
        return result.numpy()
