/* Batches of copies, and single copies that take a batch's attributes. Each batch is one step, and
 * needs all that it touches at once. */
#include "shim/call/transfer.h"
#include "shim/hooks/hook.h"

static void open_batch(struct call *call, CUstream stream, const CUdeviceptr *to,
                       const CUdeviceptr *from, const size_t *sizes, size_t count)
{
    if (!call_open_transfer(call, stream) || !to || !from || !sizes)
        return;
    for (size_t i = 0; i < count; i++)
        transfer_describe(call, (struct end){to[i], sizes[i]}, (struct end){from[i], sizes[i]},
                          sizes[i]);
}

HOOK_PAIR(cuMemcpyBatchAsync, , 12080, _ptsz, 12080,
          (CUdeviceptr * to, CUdeviceptr *from, size_t *sizes, size_t count,
           CUmemcpyAttributes *attributes, size_t *firsts, size_t attribute_count, size_t *failed,
           CUstream stream),
          (to, from, sizes, count, attributes, firsts, attribute_count, failed, stream))
{
    struct call call;
    open_batch(&call, call_stream(stream, null_stream), to, from, sizes, count);
    HOOK_ISSUE(call,
               real(to, from, sizes, count, attributes, firsts, attribute_count, failed, stream));
}

HOOK_PAIR(cuMemcpyBatchAsync, _v2, 13000, _ptsz, 13000,
          (CUdeviceptr * to, CUdeviceptr *from, size_t *sizes, size_t count,
           CUmemcpyAttributes *attributes, size_t *firsts, size_t attribute_count, CUstream stream),
          (to, from, sizes, count, attributes, firsts, attribute_count, stream))
{
    struct call call;
    open_batch(&call, call_stream(stream, null_stream), to, from, sizes, count);
    HOOK_ISSUE(call, real(to, from, sizes, count, attributes, firsts, attribute_count, stream));
}

static struct end end_of_operand(const CUmemcpy3DOperand *operand, CUextent3D extent)
{
    if (operand->type != CU_MEMCPY_OPERAND_TYPE_POINTER || !extent.depth)
        return (struct end){0};
    size_t row = operand->op.ptr.rowLength ? operand->op.ptr.rowLength : extent.width;
    size_t layer = operand->op.ptr.layerHeight ? operand->op.ptr.layerHeight : extent.height;
    return end_of_rows(operand->op.ptr.ptr, extent.width,
                       (extent.depth - 1) * layer + extent.height, row);
}

static void open_batch_3d(struct call *call, CUstream stream, const CUDA_MEMCPY3D_BATCH_OP *copies,
                          size_t count)
{
    if (!call_open_transfer(call, stream) || !copies)
        return;
    for (const CUDA_MEMCPY3D_BATCH_OP *copy = copies; copy < copies + count; copy++) {
        struct end to = end_of_operand(&copy->dst, copy->extent);
        struct end from = end_of_operand(&copy->src, copy->extent);
        transfer_describe(call, to, from,
                          copy->extent.width * copy->extent.height * copy->extent.depth);
        /* Beside an array the extent is in its elements, so the other end reaches further. */
        if (!to.address || !from.address)
            reachable_add_arguments(&call->reach, &(CUdeviceptr){to.address | from.address},
                                    sizeof(CUdeviceptr), 0);
    }
}

HOOK_PAIR(cuMemcpy3DBatchAsync, , 12080, _ptsz, 12080,
          (size_t count, CUDA_MEMCPY3D_BATCH_OP *copies, size_t *failed, unsigned long long flags,
           CUstream stream),
          (count, copies, failed, flags, stream))
{
    struct call call;
    open_batch_3d(&call, call_stream(stream, null_stream), copies, count);
    HOOK_ISSUE(call, real(count, copies, failed, flags, stream));
}

HOOK_PAIR(cuMemcpy3DBatchAsync, _v2, 13000, _ptsz, 13000,
          (size_t count, CUDA_MEMCPY3D_BATCH_OP *copies, unsigned long long flags, CUstream stream),
          (count, copies, flags, stream))
{
    struct call call;
    open_batch_3d(&call, call_stream(stream, null_stream), copies, count);
    HOOK_ISSUE(call, real(count, copies, flags, stream));
}

HOOK_PAIR(cuMemcpyWithAttributesAsync, , 13020, _ptsz, 13020,
          (CUdeviceptr to, CUdeviceptr from, size_t bytes, CUmemcpyAttributes *attributes,
           CUstream stream),
          (to, from, bytes, attributes, stream))
{
    struct call call;
    transfer_open_copy(&call, call_stream(stream, null_stream), to, from, bytes);
    HOOK_ISSUE(call, real(to + call.offset, from + call.offset, call.length, attributes, stream));
}

HOOK_PAIR(cuMemcpy3DWithAttributesAsync, , 13020, _ptsz, 13020,
          (CUDA_MEMCPY3D_BATCH_OP * copy, unsigned long long flags, CUstream stream),
          (copy, flags, stream))
{
    struct call call;
    open_batch_3d(&call, call_stream(stream, null_stream), copy, 1);
    HOOK_ISSUE(call, real(copy, flags, stream));
}

/* The length of the output is not known, so each buffer is needed whole, as by a kernel. */
HOOK_PAIR(cuMemBatchDecompressAsync, , 12060, _ptsz, 12060,
          (CUmemDecompressParams * batch, size_t count, unsigned flags, size_t *failed,
           CUstream stream),
          (batch, count, flags, failed, stream))
{
    struct call call;
    if (call_open(&call, call_stream(stream, null_stream)) && batch) {
        call_name(&call, name_intern("decompress"), STEP_KERNEL, &count, sizeof count);
        reachable_add_arguments(&call.reach, batch, count * sizeof *batch, 0);
    }
    HOOK_ISSUE(call, real(batch, count, flags, failed, stream));
}
