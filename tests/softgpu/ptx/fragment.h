/* A matrix that the lanes of a warp hold in their registers, for the tensor cores. */
#ifndef FRUGAL_PTX_FRAGMENT_H
#define FRUGAL_PTX_FRAGMENT_H

#include "machine.h"

#define MOST_ELEMENTS 512

/* mma's fragments are tiles of eight rows, with four lanes to a row. */
#define TILE_ROWS 8
#define ROW_LANES 4

enum role { ROLE_A, ROLE_B, ROLE_SUMS };

/* B is held transposed. */
struct fragment {
    const struct operand *registers;
    struct type type;
    unsigned rows, columns, register_count;
    /* The neighbours in a row that a lane holds. 0 for wmma, whose layout is not specified. */
    unsigned run;
};

/* The fragment of IN's shape that starts at the operand FIRST. */
struct fragment fragment_at(const struct instruction *in, enum role role, struct type type,
                            unsigned first);

/* ELEMENTS are the matrix by rows. */
void fragment_gather(struct warp *warp, const struct fragment *fragment, uint64_t *elements);
void fragment_scatter(struct warp *warp, const struct fragment *fragment, const uint64_t *elements);

#endif
