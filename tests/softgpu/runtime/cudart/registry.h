/* The kernels and variables that nvcc's generated code registers, by their addresses on the host.
 * A fat binary is loaded, as a library, at the first use of anything in it. */
#ifndef FRUGAL_CUDART_REGISTRY_H
#define FRUGAL_CUDART_REGISTRY_H

#include "call.h"

/* FUNCTION is a registered kernel's host stub, or else is taken to be a CUkernel already. */
cudaError_t registry_kernel(const void *function, CUkernel *kernel);

/* The same, loaded in the current context. */
cudaError_t registry_function(const void *function, CUfunction *loaded);

/* The host stub of KERNEL, or KERNEL itself if it was not registered. */
void *registry_stub(CUkernel kernel);

/* The address, on the current device, of BYTES at OFFSET in the variable SYMBOL. */
cudaError_t registry_variable_part(const void *symbol, size_t offset, size_t bytes, void **part);

#endif
