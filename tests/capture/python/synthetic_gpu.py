"""The fake driver and CUPTI, for programs that run under `warptally capture`."""

import ctypes

ctypes.CDLL("libcuda.so.1").cuInit(0)
# CDLL releases the GIL during a call, as PyTorch's operators do.
cupti = ctypes.CDLL("libcupti.so.13")
launch = cupti.fakeLaunchKernel
