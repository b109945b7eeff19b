"""A caller who has made float64 PyTorch's default."""

from contextlib import contextmanager

import torch


@contextmanager
def float64():
    torch.set_default_dtype(torch.float64)
    try:
        yield
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)
