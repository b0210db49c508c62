"""As much of CuPy as test_streams.py uses, on the GPU stand-in."""

import ctypes
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np

import riffle

_library = ctypes.PyDLL(riffle._core.__file__)
_address_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
#: Where the fields of a versioned DLPack tensor lie.
_DATA, _DEVICE_TYPE, _CUDA = 32, 40, 2


def runtime(name, *arguments, result=ctypes.c_void_p):
    function = getattr(_library, f"stand_in_{name}")
    function.restype = result
    return function(*map(ctypes.c_void_p, arguments))


class Graph:
    def __init__(self, handle):
        self.handle = handle

    def launch(self, stream):
        runtime("launch", self.handle, stream.ptr)

    def __del__(self):
        runtime("destroy", self.handle)


class Stream:
    def __init__(self, non_blocking=False):
        self.ptr = runtime("make_stream") if non_blocking else 0

    def __enter__(self):
        _streams.append(self)
        return self

    def __exit__(self, *_):
        _streams.pop()

    @property
    def done(self):
        return runtime("is_done", self.ptr, result=ctypes.c_bool)

    def synchronize(self):
        runtime("synchronize", self.ptr)

    def begin_capture(self):
        runtime("begin_capture", self.ptr)

    def end_capture(self):
        return Graph(runtime("end_capture", self.ptr))


_streams = [Stream()]


class ndarray:
    device = nullcontext()

    def __init__(self, shape, dtype):
        self.host = np.empty(shape, dtype)
        self.shape, self.dtype = self.host.shape, self.host.dtype
        self.address = runtime("allocate", max(self.host.nbytes, 1))

    def __setitem__(self, _, other):
        runtime("copy", self.address, other.address, self.host.nbytes, _streams[-1].ptr)

    def get(self):
        runtime("copy", self.host.ctypes.data, self.address, self.host.nbytes, _streams[-1].ptr)
        _streams[-1].synchronize()
        return self.host.copy()

    def __dlpack_device__(self):
        return _CUDA, 0

    def __dlpack__(self, stream=None, max_version=None):
        assert stream != 0, "DLPack has no stream 0 for CUDA"
        if stream is not None and (consumer := 0 if stream == 1 else stream) != _streams[-1].ptr:
            runtime("order", _streams[-1].ptr, consumer)
        capsule = self.host.__dlpack__(max_version=max_version)
        tensor = _address_in(capsule, b"dltensor_versioned")
        ctypes.c_void_p.from_address(tensor + _DATA).value = self.address
        ctypes.c_int32.from_address(tensor + _DEVICE_TYPE).value = _CUDA
        return capsule


def asarray(values):
    array = ndarray(values.shape, values.dtype)
    runtime("copy", array.address, values.ctypes.data, values.nbytes, _streams[-1].ptr)
    return array


def get_default_memory_pool():
    return SimpleNamespace(free_all_blocks=lambda: runtime("set_full", False))


empty = ndarray
cuda = SimpleNamespace(Stream=Stream, get_current_stream=lambda _=-1: _streams[-1])
