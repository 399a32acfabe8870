/* Physical device memory, and all calls that map it: the mapping policy lives here alone.
 *
 * A handle backs one chunk at a time. It also has an alias, an address that only the shim knows,
 * through which it is copied and digested. So the program's address is mapped only while it holds
 * the program's bytes, and a late digest reads memory that is still there. */
#ifndef FRUGAL_SHIM_MEMORY_VMM_H
#define FRUGAL_SHIM_MEMORY_VMM_H

#include "shim/core/size_cache.h"
#include "shim/stream/fence.h"

struct handle {
    CUmemGenericAllocationHandle memory;
    uint64_t size;
    CUdeviceptr address, alias; /* 0 while not mapped */
    uint32_t slot;              /* a small number that no other handle has */
    struct fence digested;      /* it must not be released before */
    struct cache_entry cache_entry;
    struct list_link link;
};

/* Sets shim.granularity. */
bool handles_start(void);

/* Releases every handle. No other thread may be using one. */
void handles_stop(void);

/* The rest needs no lock, may block for long, and fails the shim when it returns false. */

uint64_t handles_bytes(void);

/* Between these no handle is created or released, so the driver's count agrees with the above. */
void handles_freeze(void);
void handles_thaw(void);

/* Returns the driver's error without failing the shim. */
CUresult handle_create(uint64_t size, struct handle **handle);
bool handle_release(struct handle *handle);

bool handle_map(struct handle *handle, CUdeviceptr address);
bool handle_unmap(struct handle *handle);

/* Maps the alias unless it is. */
bool handle_give_alias(struct handle *handle);

/* Lets DEVICE reach a mapped range too. Returns the driver's error without failing the shim. */
CUresult handles_grant(CUdeviceptr address, uint64_t size, CUdevice device);

#endif
