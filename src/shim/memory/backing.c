#include "shim/memory/backing.h"

bool backing_map(struct handle *backing, CUdeviceptr address)
{
    for (; backing && handle_map(backing, address); backing = backing->rest)
        address += backing->size;
    return !backing;
}

bool backing_unmap(struct handle *backing)
{
    while (backing && handle_unmap(backing))
        backing = backing->rest;
    return !backing;
}

void backing_release(struct handle *backing)
{
    for (struct handle *rest; backing; backing = rest) {
        rest = backing->rest;
        handle_release(backing);
    }
}

bool backing_protect(const struct handle *backing)
{
    while (backing && handle_protect(backing))
        backing = backing->rest;
    return !backing;
}

bool backing_give_alias(struct handle *backing)
{
    while (backing && handle_give_alias(backing))
        backing = backing->rest;
    return !backing;
}

bool backing_is_blank(const struct handle *backing)
{
    while (backing && backing->blank)
        backing = backing->rest;
    return !backing;
}

void backing_set_blank(struct handle *backing, bool blank)
{
    for (; backing; backing = backing->rest)
        backing->blank = blank;
}

bool backing_copy(const struct handle *to, const struct handle *from, CUstream stream)
{
    uint64_t to_offset = 0, from_offset = 0;
    while (to && from) {
        uint64_t bytes = min_u64(to->size - to_offset, from->size - from_offset);
        if (!handle_copy(to, to_offset, from, from_offset, bytes, stream))
            return false;
        to_offset = (to_offset + bytes) % to->size;
        from_offset = (from_offset + bytes) % from->size;
        to = to_offset ? to : to->rest;
        from = from_offset ? from : from->rest;
    }
    return true;
}

bool backing_queue_clear(const struct handle *backing, CUstream stream)
{
    while (backing && MUST(cuMemsetD8Async, backing->alias, 0, backing->size, stream))
        backing = backing->rest;
    return !backing;
}

void backing_clear(const struct handle *backing)
{
    shim_unlock();
    /* A new handle is left untouched unless it shows that the driver has not zeroed it. */
    for (; backing; backing = backing->rest)
        if (!backing->blank || *(const char *)handle_host_pointer(backing))
            memset(handle_host_pointer(backing), 0, backing->size);
    shim_lock();
}

static bool is_clear(const struct handle *handle)
{
    const char *bytes = handle_host_pointer(handle);
    return !bytes[0] && memcmp(bytes, bytes + 1, handle->size - 1) == 0;
}

bool backing_is_clear(const struct handle *backing)
{
    shim_unlock();
    while (backing && is_clear(backing))
        backing = backing->rest;
    shim_lock();
    return !backing;
}
