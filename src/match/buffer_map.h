/* Which buffer of the running program is which buffer of the profile.
 *
 * An allocation is a guess, by when it was made, its size and its site. The steps that name the
 * buffer then confirm the guess or correct it. */
#ifndef FRUGAL_MATCH_BUFFER_MAP_H
#define FRUGAL_MATCH_BUFFER_MAP_H

#include "match/follow.h"
#include "match/loop.h"

struct binding {
    struct live_buffer *live; /* or NULL */
    uint64_t seen;            /* the last comparison in which it was named */
    uint32_t listed;          /* where it is in map.bound */
    bool sure, resized;
};

/* A buffer that only one side of a comparison has. */
struct leftover {
    uint64_t size, order;
    struct live_buffer *live;
    uint32_t buffer;
    bool sure;
};

struct buffer_map {
    const struct outline *outline;
    const struct loop *loop;
    struct binding *bindings; /* by profile buffer */
    uint32_t *bound;          /* the profile buffers that have a live one, in no order */
    uint32_t bound_count;
    struct groups births; /* by step: the buffers allocated just before it */
    uint32_t birth_step, birth_cursor;
    uint64_t allocations, comparisons;
    struct leftover *leftovers;
    size_t leftover_capacity;
};

/* What a step of the running program names. */
struct naming {
    struct live_buffer *const *buffers;
    size_t count;
};

struct agreement {
    uint32_t same;      /* buffers that both name */
    uint32_t conflicts; /* pairs of one size that are known to be different buffers */
    bool resized;       /* one of the same is not the size that it was */
};

/* OUTLINE and LOOP must outlive BINDER. Call buffer_map_free even if memory ran out. */
bool buffer_map_init(struct buffer_map *map, const struct outline *outline,
                     const struct loop *loop);
void buffer_map_free(struct buffer_map *map);

/* LIVE is allocated just before STEP, which may be one past the last. */
void buffer_map_allocate(struct buffer_map *map, struct live_buffer *live, uint32_t step);
void buffer_map_release(struct buffer_map *map, struct live_buffer *live);

/* Makes LIVE the profile's BUFFER, in place of any other, as surely as it was what it was. */
void buffer_map_carry(struct buffer_map *map, struct live_buffer *live, uint32_t buffer);

/* Turns every binding back into a guess. */
void buffer_map_doubt(struct buffer_map *map);

/* Compares NAMING with what STEP uses, as if the program had gone SHIFT steps round the loop. */
struct agreement buffer_map_compare(struct buffer_map *map, uint32_t step, struct naming naming,
                                    int64_t shift);

/* Takes NAMING to be STEP's, and confirms or corrects bindings by it. */
struct agreement buffer_map_learn(struct buffer_map *map, uint32_t step, struct naming naming);

/* NAMING may be STEP's: binds those of its buffers that no step has named before. */
void buffer_map_guess(struct buffer_map *map, uint32_t step, struct naming naming);

/* The program goes from before step FROM to before step TO, a whole number of turns of the loop
 * away: hands each buffer the part that it has there. */
void buffer_map_shift(struct buffer_map *map, uint32_t from, uint32_t to);

#endif
