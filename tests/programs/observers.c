#include "observers.h"

#include <sys/socket.h>
#include <unistd.h>

static int reader;
static uint32_t *gate;
static uint32_t gates_closed;

CUarray new_array(void)
{
    CUarray array;
    CU(cuArrayCreate(&array,
                     &(CUDA_ARRAY_DESCRIPTOR){OBSERVED_BYTES, 0, CU_AD_FORMAT_UNSIGNED_INT8, 1}));
    return array;
}

void copy_to_array(CUarray array, CUdeviceptr source, CUstream stream)
{
    CU(cuMemcpy2DAsync(&(CUDA_MEMCPY2D){.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                                        .srcDevice = source,
                                        .srcPitch = OBSERVED_BYTES,
                                        .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                                        .dstArray = array,
                                        .WidthInBytes = OBSERVED_BYTES,
                                        .Height = 1},
                       stream));
}

void print_array(const char *label, CUarray array)
{
    char seen[OBSERVED_BYTES];
    CU(cuMemcpyAtoH(seen, array, 0, sizeof seen));
    print_host(label, seen, sizeof seen);
}

static void serve_reads(int parent)
{
    CUipcMemHandle handle;
    CUdeviceptr shared;
    char request, seen[OBSERVED_BYTES];
    if (read(parent, &handle, sizeof handle) != sizeof handle)
        _exit(EXIT_SUCCESS);
    kit_start();
    CU(cuIpcOpenMemHandle(&shared, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
    do {
        CU(cuMemcpyDtoH(seen, shared, sizeof seen));
    } while (write(parent, seen, sizeof seen) == sizeof seen && read(parent, &request, 1) == 1);
    _exit(EXIT_SUCCESS);
}

void reader_fork(void)
{
    int ends[2];
    pid_t child = socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0 ? fork() : -1;
    if (child < 0)
        err(EXIT_FAILURE, "cannot start the reader");
    close(ends[child == 0]);
    if (child == 0)
        serve_reads(ends[0]);
    reader = ends[1];
}

static void ask_reader(const void *request, size_t size, char seen[OBSERVED_BYTES])
{
    if (write(reader, request, size) < 0 || read(reader, seen, OBSERVED_BYTES) != OBSERVED_BYTES)
        errx(EXIT_FAILURE, "the reader has gone");
}

CUdeviceptr reader_share(void)
{
    CUipcMemHandle handle;
    char seen[OBSERVED_BYTES];
    CUdeviceptr shared = ALLOCATE(OBSERVED_BYTES);
    CU(cuMemsetD8(shared, 0, OBSERVED_BYTES));
    CU(cuCtxSynchronize());
    CU(cuIpcGetMemHandle(&handle, shared));
    ask_reader(&handle, sizeof handle, seen);
    return shared;
}

void reader_print(const char *label)
{
    char seen[OBSERVED_BYTES];
    ask_reader("", 1, seen);
    print_host(label, seen, sizeof seen);
}

void gate_close(CUstream stream)
{
    if (!gate)
        gate = new_pinned(sizeof *gate);
    CU(cuStreamWaitValue32(stream, (CUdeviceptr)gate, ++gates_closed, CU_STREAM_WAIT_VALUE_GEQ));
}

void gate_open(void)
{
    __atomic_store_n(gate, gates_closed, __ATOMIC_RELEASE);
}
