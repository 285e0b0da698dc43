"""Which device to run on, and in which precision."""

import torch

from latentgen.errors import UserError


def choose_device(name: str | None = None) -> torch.device:
    if name is None:
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise UserError(f"Device '{name}' cannot be used: {str(error).splitlines()[0]}") from None


def has_fast_bf16(device: torch.device) -> bool:
    """Emulated bf16 is several times slower than fp32, so it counts only where the hardware does it."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    if device.type != "cpu" or torch.backends.cpu.get_cpu_capability() != "AVX512":
        return False
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
