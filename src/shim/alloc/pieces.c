#include "shim/alloc/pieces.h"

#include <utlist.h>

#include "shim/alloc/lifetime.h"
#include "shim/pager/check.h"
#include "shim/pager/residency.h"
#include "shim/pager/stall.h"
#include "shim/record/recorder.h"
#include "shim/replay/player.h"
#include "shim/stream/streams.h"

static struct paged_buffer *empty;
static uint64_t tensor_room;

static bool is_dead(const struct paged_buffer *piece)
{
    return piece && piece->freed && piece->piece.segment && piece->piece.kind == PIECE_PAGED;
}

void piece_revive(struct paged_buffer *piece, struct name *site,
                  const struct tracked_stream *tracked)
{
    if (!is_dead(piece) || !site || shim.error)
        return;
    residency_reuse(piece);
    lifetime_begin(piece, piece->live.bytes, site, tracked);
}

void piece_note_empty(struct paged_buffer *piece)
{
    if (!piece->freed && !piece->piece.prev_empty)
        DL_APPEND2(empty, piece, piece.prev_empty, piece.next_empty);
}

static void unlist_empty(struct paged_buffer *piece)
{
    if (piece->piece.prev_empty)
        DL_DELETE2(empty, piece, piece.prev_empty, piece.next_empty);
    piece->piece.prev_empty = NULL;
}

void piece_settle(struct paged_buffer *piece)
{
    if (!piece->piece.prev_empty || piece->references)
        return;
    unlist_empty(piece);
    /* The work of other devices is not followed. */
    if (piece->piece.tensors || piece->piece.held || piece->shared ||
        piece->piece.segment->kind != SEGMENT_TENSORS)
        return;
    streams_add_latest(&piece->users);
    if (shim.status->other_contexts && streams_own())
        fences_add(&piece->users, fence_latest(streams_own()));
    piece->piece.crossing_count = 0;
    piece->piece.recycled |= piece->last_use != 0;
    lifetime_end(piece, NULL);
}

void pieces_settle(void)
{
    if (!empty)
        return;
    struct paged_buffer *piece, *next;
    DL_FOREACH_SAFE2 (empty, piece, next, piece.next_empty) {
        piece_settle(piece);
    }
    player_advance();
}

bool piece_has_memory(struct paged_buffer *piece)
{
    BUFFER_EACH_CHUNK (chunk, piece) {
        if (chunk->jobs || chunk->place != NOWHERE || chunk->shows_zeros)
            return true;
    }
    return false;
}

/* Work behind a gate may be waiting for the caller, so that is not waited for. */
void pieces_cut(CUdeviceptr address)
{
    struct paged_buffer *piece;
    for (struct stall stall = {0};; stall_wait("freed tensors to be unmapped", &stall)) {
        if (!is_dead(piece = arena_at(address)) || piece->address == address || shim.error)
            return;
        if (!piece_has_memory(piece))
            break;
        if (stall.idle == STALLED || streams_have_gates())
            return;
        if (!piece->jobs)
            residency_discard(piece);
    }
    struct address_range range = buffer_range(piece);
    struct piece old = piece->piece;
    arena_remove_piece(piece);
    arena_add_piece(old.segment, (struct address_range){range.start, address}, old.allocation);
    arena_add_piece(old.segment, (struct address_range){address, range.end}, old.allocation);
}

static void count(struct segment *segment, int64_t bytes)
{
    segment->bytes += (uint64_t)bytes;
    tensor_room += segment->kind == SEGMENT_TENSORS ? (uint64_t)bytes : 0;
}

void pieces_set_kind(struct segment *segment, enum segment_kind kind)
{
    int64_t bytes = (int64_t)segment->bytes;
    count(segment, -bytes);
    segment->kind = kind;
    count(segment, bytes);
    if (kind == SEGMENT_WHOLE)
        recorder_extent(segment->hull, true);
    RANGE_EACH_BUFFER (piece, segment->range) {
        if (kind == SEGMENT_WHOLE)
            piece_revive(piece, name_intern(piece->piece.allocation.site), NULL);
        else
            piece_note_empty(piece);
    }
}

uint64_t pieces_tensor_room(void)
{
    return tensor_room;
}

struct paged_buffer *pieces_map(struct segment *segment, struct address_range range,
                                struct allocation allocation)
{
    for (struct paged_buffer *old; (old = segment_next(range.start, range.end));) {
        if (!old->jobs && piece_has_memory(old))
            residency_discard(old);
        if (!old->jobs)
            arena_remove_piece(old);
        else if (!shim_wait("memory to be unmapped"))
            return NULL;
    }
    count(segment,
          (int64_t)(min_u64(range.end, allocation.address + allocation.bytes) - range.start));
    struct address_range *hull = &segment->hull;
    *hull = (struct address_range){hull->end ? min_u64(hull->start, range.start) : range.start,
                                   max_u64(hull->end, range.end)};
    if (segment->kind != SEGMENT_TENSORS)
        recorder_extent(*hull, true);
    return arena_add_piece(segment, range, allocation);
}

void pieces_vacate(struct address_range range)
{
    RANGE_EACH_BUFFER (piece, range) {
        if (piece->piece.kind == PIECE_VACANT)
            continue;
        piece->piece.kind = PIECE_VACANT;
        count(piece->piece.segment, -(int64_t)piece->live.bytes);
        unlist_empty(piece);
        if (piece->freed || lifetime_end(piece, NULL))
            residency_discard(piece);
    }
    player_advance();
    pager_check();
}

void pieces_unmap(struct address_range range)
{
    struct segment *segment = arena_at(range.start)->piece.segment;
    bool has_tensors = false;
    RANGE_EACH_BUFFER (piece, range) {
        has_tensors |= piece->piece.kind == PIECE_PAGED && piece->piece.tensors;
    }
    pieces_vacate(range);
    if (has_tensors && segment->kind == SEGMENT_TENSORS)
        pieces_set_kind(segment, SEGMENT_WHOLE);
}

void pieces_make_foreign(struct address_range range)
{
    struct paged_buffer *first = arena_at(range.start);
    struct piece all = {.segment = first->piece.segment, .allocation = first->piece.allocation};
    bool is_slab = first->is_slab;
    RANGE_EACH_BUFFER (old, range) {
        for (size_t i = 0; i < old->piece.crossing_count; i++)
            piece_add_crossing(&all, old->piece.crossings[i]);
    }
    pieces_vacate(range);
    struct paged_buffer *foreign = pieces_map(all.segment, range, all.allocation);
    for (size_t i = 0; foreign && i < all.crossing_count; i++)
        piece_add_crossing(&foreign->piece, all.crossings[i]);
    if (foreign) {
        foreign->piece.kind = PIECE_FOREIGN;
        foreign->is_slab = is_slab;
    }
    free(all.crossings);
}

CUresult pieces_free(struct paged_buffer *piece, CUdeviceptr address)
{
    struct segment *segment = piece->piece.segment;
    if (segment->is_reservation || piece->piece.kind != PIECE_PAGED ||
        address != segment->range.start)
        return CUDA_ERROR_INVALID_VALUE;
    lifetime_count(-(int64_t)segment->bytes);
    /* The free may be in a stream's order. */
    RANGE_EACH_BUFFER (each, segment->range) {
        streams_add_latest(&each->users);
    }
    pieces_vacate(segment->range);
    if (!shim.error)
        arena_release(segment);
    return shim.error;
}

void pieces_stop(void)
{
    empty = NULL;
    tensor_room = 0;
}
