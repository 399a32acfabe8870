/* Physical memory, and every driver call that creates, maps or copies it.
 *
 * A handle has an alias, an address that only the shim knows, through which it is copied and
 * digested. So the program's address is mapped only while it holds the program's bytes.
 *
 * These calls may block on unrelated device work, so while the shim is running they release the
 * lock, all but the queries and handle_copy. One that returns false has failed the shim. */
#ifndef FRUGAL_SHIM_MEMORY_VMM_H
#define FRUGAL_SHIM_MEMORY_VMM_H

#include "shim/stream/fence.h"

enum location {
    AT_DEVICE,
    AT_HOST,
    AT_PEER, /* the device that --store names */
    LOCATIONS,
};

struct handle {
    CUmemGenericAllocationHandle memory;
    uint64_t size;
    CUdeviceptr address, alias; /* 0 while not mapped */
    enum location location;
    uint32_t joins;        /* the backings in a row in which it has been one of several */
    int node;              /* its NUMA node, or its device */
    uint32_t slot;         /* on the device: a small number that no other handle has */
    bool blank;            /* it holds none of a buffer's bytes: it is new, or has been cleared */
    struct fence digested; /* it must not be released before */
    struct handle *rest;   /* see backing.h */
    struct handle *prev, *next; /* among all */
};

/* Sets shim.granularity, shim.card->maps_host if host handles work, and shim.card->in_place if
 * steps may use them too. Without them, AT_HOST is ordinary page-locked memory, which has only an
 * alias. */
bool vmm_start(void);

/* Makes device ORDINAL the AT_PEER location, and sets *AVAILABLE to its free memory. Reports why if
 * it cannot. */
bool vmm_open_peer(int ordinal, uint64_t *available);
bool vmm_has_peer(void);

/* Releases every handle. No other thread may be using one. */
void vmm_stop(void);

/* The sum of the handles at LOCATION. */
uint64_t vmm_bytes(enum location location);

/* Waits until no device handle is being created or released. Until the lock is next released,
 * vmm_bytes then agrees with the driver's count. */
void vmm_settle(void);

/* Whether vmm_settle might wait for device work, as a release may. */
bool vmm_is_releasing(void);

/* Whether kernels can use handles at LOCATION. */
bool vmm_can_map(enum location location);

/* Returns the driver's error without failing the shim. */
CUresult handle_create(enum location location, uint64_t size, struct handle **handle);
bool handle_release(struct handle *handle);

bool handle_map(struct handle *handle, CUdeviceptr address);
bool handle_unmap(struct handle *handle);

/* Makes its mapping read-only. */
bool handle_protect(const struct handle *handle);

/* A granule of zeros on the host, if that can be mapped. It is no part of vmm_bytes. */
struct handle *vmm_zeros(void);

/* Map it read-only at each granule of a range, and undo that. */
bool vmm_map_zeros(CUdeviceptr address, uint64_t size);
bool vmm_unmap_zeros(CUdeviceptr address, uint64_t size);

/* Maps the alias unless it is. The CPU can use that of a host handle too. */
bool handle_give_alias(struct handle *handle);

/* Whether ADDRESS lies in any alias. Takes time by the number of handles. */
bool vmm_is_alias(CUdeviceptr address);

/* Queues a copy between the aliases of handles at different locations. One from AT_PEER to AT_HOST
 * is done at once instead, with the lock released. */
bool handle_copy(const struct handle *to, uint64_t to_offset, const struct handle *from,
                 uint64_t from_offset, uint64_t bytes, CUstream stream);

static inline void *handle_host_pointer(const struct handle *handle)
{
    return (void *)handle->alias; /* NOLINT(performance-no-int-to-ptr) */
}

/* Lets DEVICE reach a mapped range too. Returns the driver's error without failing the shim. */
CUresult vmm_grant(CUdeviceptr address, uint64_t size, CUdevice device);

/* The same for each peer of OWNER that the driver allows. Neither needs the lock. */
void vmm_grant_peers(CUdeviceptr address, uint64_t size, CUdevice owner);

#endif
