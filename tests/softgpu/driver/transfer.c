#include "transfer.h"

#include <string.h>

#include "array.h"
#include "base/size.h"
#include "call.h"

/* One end of a copy, or the target of a memset. */
struct side {
    CUdeviceptr start;
    size_t pitch, layer_pitch;
    bool on_device;
};

struct extent {
    size_t width, height, depth;
};

static struct side source_of(const CUDA_MEMCPY3D *copy)
{
    bool on_device = copy->srcMemoryType != CU_MEMORYTYPE_HOST;
    size_t layer = copy->srcPitch * copy->srcHeight;
    CUdeviceptr base = on_device ? copy->srcDevice : address_of(copy->srcHost);
    return (struct side){base + copy->srcZ * layer + copy->srcY * copy->srcPitch +
                             copy->srcXInBytes,
                         copy->srcPitch, layer, on_device};
}

static struct side target_of(const CUDA_MEMCPY3D *copy)
{
    bool on_device = copy->dstMemoryType != CU_MEMORYTYPE_HOST;
    size_t layer = copy->dstPitch * copy->dstHeight;
    CUdeviceptr base = on_device ? copy->dstDevice : address_of(copy->dstHost);
    return (struct side){base + copy->dstZ * layer + copy->dstY * copy->dstPitch +
                             copy->dstXInBytes,
                         copy->dstPitch, layer, on_device};
}

static struct extent extent_of(const CUDA_MEMCPY3D *copy)
{
    return (struct extent){copy->WidthInBytes, copy->Height, copy->Depth};
}

static struct span row_of(struct side side, struct extent extent, size_t row)
{
    size_t offset = row / extent.height * side.layer_pitch + row % extent.height * side.pitch;
    return (struct span){side.start + offset, extent.width};
}

static size_t row_count(struct extent extent)
{
    return extent.width ? extent.height * extent.depth : 0;
}

static enum place place_of(struct side side)
{
    const struct region *region = memory_find(side.start);
    if (region && region->on_host)
        return side.on_device ? PLACE_DEVICE : PLACE_PINNED;
    if (region)
        return region_is_host(region) ? PLACE_PINNED : PLACE_DEVICE;
    return side.on_device ? PLACE_DEVICE : PLACE_PAGEABLE;
}

static bool side_is_covered(struct side side, struct extent extent, CUmemAccess_flags access,
                            CUdeviceptr *bad)
{
    if (place_of(side) == PLACE_PAGEABLE) {
        *bad = side.start;
        return !row_count(extent) || (side.start && !memory_is_reserved(side.start));
    }
    for (size_t row = 0; row < row_count(extent); row++)
        if (!memory_covers(row_of(side, extent, row), access, bad))
            return false;
    return true;
}

static CUresult check_side(struct side side, struct extent extent)
{
    CUdeviceptr bad;
    REQUIRE(extent.height <= 1 || side.pitch >= extent.width);
    REQUIRE(extent.depth <= 1 || side.layer_pitch >= side.pitch * extent.height);
    REQUIRE(side_is_covered(side, extent, CU_MEM_ACCESS_FLAGS_PROT_NONE, &bad));
    return CUDA_SUCCESS;
}

static bool may_touch(const char *culprit, struct side side, struct extent extent,
                      CUmemAccess_flags access)
{
    CUdeviceptr bad;
    bool covered = side_is_covered(side, extent, access, &bad);
    if (!covered)
        work_fault(culprit, bad);
    return covered;
}

/* An address that is not mapped passes for the host's, and check_side refuses a reserved one. */
static CUmemorytype definite_type(CUmemorytype type, CUdeviceptr start)
{
    if (type != CU_MEMORYTYPE_UNIFIED)
        return type;
    const struct region *region = memory_find(start);
    return region && !region_is_host(region) ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
}

CUresult copy_prepare(const CUDA_MEMCPY3D *given, struct work *work)
{
    REQUIRE(given);
    CUDA_MEMCPY3D copy = *given;
    copy.srcMemoryType = definite_type(given->srcMemoryType, source_of(given).start);
    copy.dstMemoryType = definite_type(given->dstMemoryType, target_of(given).start);
    TRY(array_resolve(copy.srcArray, &copy.srcMemoryType, &copy.srcDevice, &copy.srcPitch));
    TRY(array_resolve(copy.dstArray, &copy.dstMemoryType, &copy.dstDevice, &copy.dstPitch));
    if (given->srcMemoryType == CU_MEMORYTYPE_UNIFIED)
        copy.srcHost = host_pointer(copy.srcDevice);
    if (given->dstMemoryType == CU_MEMORYTYPE_UNIFIED)
        copy.dstHost = host_pointer(copy.dstDevice);
    REQUIRE(copy.srcMemoryType == CU_MEMORYTYPE_HOST || copy.srcMemoryType == CU_MEMORYTYPE_DEVICE);
    REQUIRE(copy.dstMemoryType == CU_MEMORYTYPE_HOST || copy.dstMemoryType == CU_MEMORYTYPE_DEVICE);
    TRY(check_side(source_of(&copy), extent_of(&copy)));
    TRY(check_side(target_of(&copy), extent_of(&copy)));
    *work = (struct work){.type = CU_GRAPH_NODE_TYPE_MEMCPY, .copy = copy};
    return CUDA_SUCCESS;
}

enum place copy_source(const CUDA_MEMCPY3D *copy)
{
    return place_of(source_of(copy));
}

enum place copy_target(const CUDA_MEMCPY3D *copy)
{
    return place_of(target_of(copy));
}

uint64_t copy_bytes(const CUDA_MEMCPY3D *copy)
{
    return copy->WidthInBytes * copy->Height * copy->Depth;
}

bool copy_touches(const CUDA_MEMCPY3D *copy, struct span span)
{
    return source_of(copy).start - span.base < span.bytes ||
           target_of(copy).start - span.base < span.bytes;
}

static void move_rows(struct side target, struct side source, struct extent extent)
{
    for (size_t row = 0; row < row_count(extent); row++)
        pages_copy(row_of(target, extent, row).base, row_of(source, extent, row));
}

static struct side staging_of(const struct work *work)
{
    size_t width = work->copy.WidthInBytes;
    return (struct side){address_of(work->data), width, width * work->copy.Height, false};
}

void copy_stage(struct work *work)
{
    work_attach(work, NULL, copy_bytes(&work->copy));
    move_rows(staging_of(work), source_of(&work->copy), extent_of(&work->copy));
}

static bool hides_from(const struct region *region, const struct region *other)
{
    return region->kind == REGION_MAPPING && !region_access(region, other->device);
}

bool copy_lacks_peer_access(const CUDA_MEMCPY3D *copy)
{
    const struct region *from = memory_find(source_of(copy).start);
    const struct region *to = memory_find(target_of(copy).start);
    return from && to && !region_is_host(from) && !region_is_host(to) &&
           from->device != to->device && (hides_from(from, to) || hides_from(to, from));
}

void copy_measure(const struct work *work, int device, struct traffic *traffic)
{
    const CUDA_MEMCPY3D *copy = &work->copy;
    struct side source = work->data ? staging_of(work) : source_of(copy), target = target_of(copy);
    struct extent extent = extent_of(copy);
    for (size_t row = 0; row < row_count(extent); row++)
        traffic_copy(traffic, device, row_of(target, extent, row).base,
                     row_of(source, extent, row));
}

void copy_perform(const struct work *work)
{
    const CUDA_MEMCPY3D *copy = &work->copy;
    struct side source = work->data ? staging_of(work) : source_of(copy), target = target_of(copy);
    if (!may_touch("a copy", source, extent_of(copy), CU_MEM_ACCESS_FLAGS_PROT_READ) ||
        !may_touch("a copy", target, extent_of(copy), CU_MEM_ACCESS_FLAGS_PROT_READWRITE))
        return;
    move_rows(target, source, extent_of(copy));
}

static struct side fill_side(const CUDA_MEMSET_NODE_PARAMS *fill)
{
    return (struct side){fill->dst, fill->pitch, 0, true};
}

static struct extent fill_extent(const CUDA_MEMSET_NODE_PARAMS *fill)
{
    return (struct extent){fill->width * fill->elementSize, fill->height, 1};
}

CUresult fill_prepare(const CUDA_MEMSET_NODE_PARAMS *fill, struct work *work)
{
    REQUIRE(fill && (fill->elementSize == 1 || fill->elementSize == 2 || fill->elementSize == 4));
    REQUIRE(fill->dst % fill->elementSize == 0);
    REQUIRE(fill->height <= 1 || fill->pitch % fill->elementSize == 0);
    TRY(check_side(fill_side(fill), fill_extent(fill)));
    *work = (struct work){.type = CU_GRAPH_NODE_TYPE_MEMSET, .fill = *fill};
    return CUDA_SUCCESS;
}

uint64_t fill_bytes(const CUDA_MEMSET_NODE_PARAMS *fill)
{
    return fill->width * fill->elementSize * fill->height;
}

void fill_measure(const CUDA_MEMSET_NODE_PARAMS *fill, struct traffic *traffic)
{
    for (size_t row = 0; row < row_count(fill_extent(fill)); row++)
        traffic_fill(traffic, row_of(fill_side(fill), fill_extent(fill), row));
}

void fill_perform(const CUDA_MEMSET_NODE_PARAMS *fill)
{
    struct extent extent = fill_extent(fill);
    if (!may_touch("a memset", fill_side(fill), extent, CU_MEM_ACCESS_FLAGS_PROT_READWRITE))
        return;
    for (size_t row = 0; row < row_count(extent); row++) {
        char *start = host_pointer(row_of(fill_side(fill), extent, row).base);
        if (!fill->value) {
            pages_zero((struct span){address_of(start), extent.width});
            continue;
        }
        memcpy(start, &fill->value, fill->elementSize);
        for (size_t done = fill->elementSize; done < extent.width; done *= 2)
            memcpy(start + done, start, min_u64(done, extent.width - done));
    }
}

/* The word that OPERATION waits for or writes; a barrier has none. */
static struct extent word_of(const CUstreamBatchMemOpParams *operation)
{
    CUstreamBatchMemOpType type = operation->operation;
    bool narrow = type == CU_STREAM_MEM_OP_WAIT_VALUE_32 || type == CU_STREAM_MEM_OP_WRITE_VALUE_32;
    bool wide = type == CU_STREAM_MEM_OP_WAIT_VALUE_64 || type == CU_STREAM_MEM_OP_WRITE_VALUE_64;
    return (struct extent){narrow ? 4 : wide ? 8 : 0, 1, 1};
}

static struct side word_side(const CUstreamBatchMemOpParams *operation)
{
    return (struct side){.start = operation->waitValue.address, .on_device = true};
}

CUresult batch_prepare(const CUstreamBatchMemOpParams *operations, unsigned count,
                       struct work *work)
{
    REQUIRE(operations && count && count < 256);
    for (unsigned i = 0; i < count; i++) {
        struct extent word = word_of(&operations[i]);
        REQUIRE(!word.width || word_side(&operations[i]).start % word.width == 0);
        TRY(check_side(word_side(&operations[i]), word));
    }
    *work = (struct work){.type = CU_GRAPH_NODE_TYPE_BATCH_MEM_OP, .progress = 0};
    work_attach(work, operations, count * sizeof *operations);
    return CUDA_SUCCESS;
}

/* Shifted to the top of 64 bits, so that both widths compare alike. */
static bool wait_is_over(const CUstreamBatchMemOpParams *operation, size_t width)
{
    const void *word = host_pointer(operation->waitValue.address);
    unsigned shift = width == 4 ? 32 : 0;
    uint64_t found = width == 4 ? __atomic_load_n((const uint32_t *)word, __ATOMIC_ACQUIRE)
                                : __atomic_load_n((const uint64_t *)word, __ATOMIC_ACQUIRE);
    uint64_t value = operation->waitValue.value64 << shift;
    found <<= shift;
    switch (operation->waitValue.flags & CU_STREAM_WAIT_VALUE_NOR) {
    case CU_STREAM_WAIT_VALUE_GEQ:
        return (int64_t)(found - value) >= 0;
    case CU_STREAM_WAIT_VALUE_EQ:
        return found == value;
    case CU_STREAM_WAIT_VALUE_AND:
        return found & value;
    default:
        return ~(found | value) >> shift;
    }
}

bool batch_perform(struct work *work)
{
    const CUstreamBatchMemOpParams *operations = work->data;
    for (; work->progress < work->data_bytes / sizeof *operations; work->progress++) {
        const CUstreamBatchMemOpParams *operation = &operations[work->progress];
        struct extent word = word_of(operation);
        bool writes = operation->operation == CU_STREAM_MEM_OP_WRITE_VALUE_32 ||
                      operation->operation == CU_STREAM_MEM_OP_WRITE_VALUE_64;
        if (!may_touch("a stream memory operation", word_side(operation), word,
                       writes ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : CU_MEM_ACCESS_FLAGS_PROT_READ))
            break;
        if (writes)
            memcpy(host_pointer(operation->writeValue.address), &operation->writeValue.value64,
                   word.width);
        else if (word.width && !wait_is_over(operation, word.width))
            return false;
    }
    return true;
}
