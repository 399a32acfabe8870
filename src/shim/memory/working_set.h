/* The pageable memory that one call touches. While a buffer is listed it cannot be freed.
 * Functions that add to a working set fail the shim if memory runs out. */
#ifndef FRUGAL_SHIM_MEMORY_WORKING_SET_H
#define FRUGAL_SHIM_MEMORY_WORKING_SET_H

#include "format/footprint.h"
#include "shim/memory/buffer.h"

enum reach {
    REACH_PARTS,    /* a copy or memset: only its parts are mapped, on the device */
    REACH_WHOLE,    /* a kernel: all of the buffer is wanted on the device */
    REACH_NARROWED, /* a kernel: its parts are wanted there, and the rest is mapped where it is */
};

#define OPERAND_OFFSETS 8

/* One buffer of the call. Each buffer is listed once. */
struct operand {
    struct paged_buffer *buffer;
    enum reach reach;
    bool writes;            /* for certain, as a copy's target */
    bool may_overlap;       /* see working_set_narrow */
    uint64_t offset;        /* the lowest that an argument points to, or a copy touches */
    uint64_t in_place;      /* set by pager_acquire: bytes that it uses in host memory */
    CUdeviceptr unseen_map; /* the address in one, or 0: see pointer_scan_unseen_maps */
    uint32_t offset_count;
    uint64_t
        offsets[OPERAND_OFFSETS]; /* the lowest that a kernel's arguments point to, ascending */
};

enum part_kind { PART_READ, PART_WRITTEN, PART_IN_PLACE };

/* Some bytes of an operand. Parts may overlap. */
struct part {
    uint32_t operand; /* an index */
    enum part_kind kind;
    uint64_t offset, bytes;
};

/* It points into itself, so it must stay where working_set_init found it. */
struct working_set {
    struct operand *items;
    size_t count, capacity;
    struct part *parts;
    size_t part_count, part_capacity;
    uint64_t in_place; /* set by pager_acquire: the sum over the operands */
    bool unvouched;    /* it may reach any live memory besides: see pager/net.h */
    bool is_trial;     /* it is in place by choice: see record/trial.h */
    struct operand first_items[16];
    struct part first_parts[4];
};

void working_set_init(struct working_set *set);

/* Leaves it empty, and fit for use. */
void working_set_clear(struct working_set *set);

/* Adds what a copy or memset touches: BYTES, at least one, from OFFSET. */
void working_set_add(struct working_set *set, struct paged_buffer *buffer, uint64_t offset,
                     uint64_t bytes, bool writes);

/* Adds all of BUFFER, for a kernel that is passed ADDRESS, which lies in it or just outside. */
void working_set_add_pointer(struct working_set *set, struct paged_buffer *buffer,
                             CUdeviceptr address);

static inline void working_set_add_whole(struct working_set *set, struct paged_buffer *buffer)
{
    working_set_add_pointer(set, buffer, buffer->address);
}

/* Adds the live buffers of REACH, which is what POINTER leads to. */
void working_set_add_reach(struct working_set *set, CUdeviceptr pointer,
                           struct address_range reach);

/* Adds what a copy or memset of RANGE touches in live buffers. */
void working_set_add_range(struct working_set *set, struct address_range range, bool writes);

/* BUFFER's operand, or NULL. It is valid until another buffer is added. */
struct operand *working_set_find(const struct working_set *set, struct paged_buffer *buffer);

/* Whether a kernel's arguments point where they did when FOOTPRINT was measured. */
bool operand_has_offsets(const struct operand *operand, const struct footprint *footprint);

/* Hints that a kernel needs only FOOTPRINT of OPERAND on the device; NULL stands for nothing.
 * The other chunks are mapped where they are, or if managed are left to fault, so a wrong footprint
 * only costs time. Calls add up.
 *
 * With MAY_OVERLAP the kernel runs while other chunks of the buffer are copied. Those are read-only
 * meanwhile, so allow it only if the kernel's writes to the buffer are known to be in FOOTPRINT.
 *
 * Does nothing for a copy's operand, or for a plain one if the device cannot work in place. */
void working_set_narrow(struct working_set *set, struct operand *operand,
                        const struct footprint *footprint, bool may_overlap);

/* Hints that a kernel should use COUNT chunks of OPERAND from FIRST where they are, even if that
 * is the host. They may pass the buffer's end. Does nothing for a copy's operand, or if the device
 * cannot work in place. */
void working_set_use_in_place(struct working_set *set, struct operand *operand, uint32_t first,
                              uint32_t count);

/* The bytes of the chunks that are wanted on the device, if none is used in place. */
uint64_t working_set_bytes(const struct working_set *set);

/* The bytes of the chunks that it may touch and that hold no data yet. */
uint64_t working_set_blank_bytes(const struct working_set *set);

static inline bool operand_is_whole(const struct operand *operand)
{
    return operand->reach != REACH_PARTS;
}

static inline struct operand *part_operand(const struct working_set *set, const struct part *part)
{
    return &set->items[part->operand];
}

static inline struct chunk *part_chunk(const struct working_set *set, const struct part *part,
                                       uint64_t offset)
{
    return &part_operand(set, part)->buffer->chunks[(part->offset + offset) / shim.chunk];
}

#define WORKING_SET_EACH(each, set)                                                                \
    for (struct operand * (each) = (set)->items; (each) < (set)->items + (set)->count; (each)++)

#define WORKING_SET_EACH_PART(each, set)                                                           \
    for (const struct part *(each) = (set)->parts; (each) < (set)->parts + (set)->part_count;      \
         (each)++)

#define PART_EACH_CHUNK(each, set, part)                                                           \
    for (struct chunk * (each) = part_chunk(set, part, 0),                                         \
                        *last_ = part_chunk(set, part, (part)->bytes - 1);                         \
         (each) <= last_; (each)++)

#endif
