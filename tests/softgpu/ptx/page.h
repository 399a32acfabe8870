/* How a kernel reaches memory: every access is checked, and those to global memory are counted. */
#ifndef FRUGAL_PTX_PAGE_H
#define FRUGAL_PTX_PAGE_H

#include "machine.h"

#define SECTOR 32
#define RECENT_PAGES 1024

/* A page of global memory that the launch has touched. Both arrays are indexed by "write". */
struct page {
    /* Its address, where the access is allowed and needs no more than its sector marked. */
    uint64_t plain[2];
    uint64_t address;
    struct ptx_page_rights rights;
    uint8_t sectors[2][PTX_PAGE / SECTOR];
    /* For a remote page: what has crossed the link, and the step that SECTORS are from. */
    uint64_t remote_bytes[2], marked_at;
    UT_hash_handle hh;
};

/* Never NULL. */
extern struct page *recent_pages[RECENT_PAGES];

static inline struct page **recent_page(uint64_t address)
{
    uint64_t number = address / PTX_PAGE;
    return &recent_pages[(number ^ number / RECENT_PAGES) % RECENT_PAGES];
}

static inline bool is_shared(const struct warp *warp, uint64_t generic)
{
    return generic - (uintptr_t)warp->block->shared < machine.shared_bytes;
}

/* Whether BYTES at a generic address are the interpreter's own: local, shared or arguments. */
static inline bool is_on_chip(uint64_t generic, size_t bytes)
{
    uint64_t taken = generic - (uintptr_t)machine.arena;
    uint64_t local = generic - (uintptr_t)machine.locals;
    uint64_t argument = generic - (uintptr_t)machine.launch->arguments;
    return (local < LANES * LOCAL_STRIDE - bytes) ||
           (taken < machine.arena_used && bytes <= machine.arena_used - taken) ||
           (argument < machine.launch->argument_bytes &&
            bytes <= machine.launch->argument_bytes - argument);
}

/* Checks and counts an access to BYTES at ADDRESS in SPACE, and returns where they are. An address
 * that may be local goes through own_address first. */
char *reach_range(const struct warp *warp, enum space space, uint64_t address, size_t bytes,
                  bool write);
/* The same for one value, which must be aligned to its size. */
char *reach_aligned(const struct warp *warp, enum space space, uint64_t address, size_t bytes,
                    bool write);

/* reach_aligned, with its commonest cases inline. BYTES is at most a sector. */
static inline char *reach(const struct warp *warp, enum space space, uint64_t address, size_t bytes,
                          bool write)
{
    if (space == SPACE_SHARED) {
        if ((uint32_t)address < machine.shared_bytes && !(address & (bytes - 1)))
            return warp->block->shared + (uint32_t)address;
    } else if (space == SPACE_LOCAL) {
        if (is_on_chip(address, bytes) && !(address & (bytes - 1)))
            return (char *)address;
    } else {
        struct page *page = *recent_page(address);
        if (page->plain[write] == (address & (~(uint64_t)(PTX_PAGE - 1) | (bytes - 1)))) {
            page->sectors[write][address % PTX_PAGE / SECTOR] = 1;
            return (char *)address;
        }
    }
    return reach_aligned(warp, space, address, bytes, write);
}

/* Forgets the launch's pages, and returns the distinct bytes of device memory that it touched. */
uint64_t pages_finish(void);

#endif
