/* Fetches from texture objects over linear memory. */
#include "decode.h"
#include "failure.h"
#include "page.h"

#define CHANNELS 4

static void fetch(struct warp *warp, const struct instruction *in, unsigned lane)
{
    uint64_t handle = lane_read(warp, &in->operands[CHANNELS], lane);
    const struct ptx_texture *texture = machine.launch->find_texture(handle);
    if (!texture)
        fail(PTX_OUT_OF_BOUNDS, "%#lx is not a texture object", handle);
    size_t size = (size_t)texture->channels * texture->channel_bytes;
    uint64_t offset = (uint32_t)lane_read(warp, &in->operands[CHANNELS + 1], lane) * size;
    const char *texel =
        offset + size <= texture->bytes
            ? reach_range(warp, SPACE_GLOBAL, texture->address + offset, size, false)
            : NULL;
    struct type type = {texture->is_signed ? TYPE_SIGNED : TYPE_BITS,
                        (uint8_t)(8 * texture->channel_bytes), 1, 0};
    for (size_t i = 0; i < CHANNELS; i++) {
        uint64_t value = 0;
        if (texel && i < texture->channels)
            memcpy(&value, texel + i * texture->channel_bytes, texture->channel_bytes);
        lane_write(warp, &in->operands[i], lane, type_extend(type, value));
    }
}

static void run_fetch(struct warp *warp, const struct instruction *in, lane_mask lanes)
{
    if (in->vector != CHANNELS || in->source.kind != TYPE_SIGNED)
        run_refusal(warp, in, lanes);
    EACH_LANE(lanes, fetch(warp, in, lane))
    predicate_write(warp, &in->second, lanes, ALL_LANES);
}

const struct opcode texture_opcodes[] = {
    {"tex.1d", .run = run_fetch},
    {0},
};
