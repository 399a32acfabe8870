# sites.sh finds each line by its comment. Like a framework, ctypes releases the interpreter's lock
# around the call.
import ctypes
import threading

import package

cuda = ctypes.CDLL("libcuda.so.1")
context = ctypes.c_void_p()
cuda.cuInit(0)
cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)


def step() -> None:
    cuda.cuCtxSetCurrent(context)
    package.allocate(cuda, 4 << 20)  # weights
    package.allocate(cuda, 8 << 20)  # activations


step()
worker = threading.Thread(target=package.allocate, args=(cuda, 2 << 20, context))
worker.start()
worker.join()
