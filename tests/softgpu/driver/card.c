/* The shared file is an array of slots. A process holds a lock on its slot's first byte, so the
 * memory of one that dies is free at once. A lock on the byte past the array guards the counts. */
#include "card.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/message.h"
#include "base/size.h"
#include "settings.h"
#include "tally.h"

struct slot {
    uint64_t process, bytes[MAX_DEVICES];
};

static int file = -1;
static int own_index = -1;
static struct slot own;

static off_t place_of(int index)
{
    return index * (off_t)sizeof own;
}

/* Returns the lock's type afterwards, which F_GETLK changes, or -1. */
static int lock_slot(int index, int command, short type)
{
    struct flock lock = {.l_type = type, .l_start = place_of(index), .l_len = 1};
    return file >= 0 && fcntl(file, command, &lock) == 0 ? lock.l_type : -1;
}

static bool open_file(void)
{
    if (file < 0 && settings.card)
        file = open(settings.card, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    return file >= 0;
}

static bool publish(void)
{
    if (file < 0 || pwrite(file, &own, sizeof own, place_of(own_index)) == sizeof own)
        return true;
    message("cannot write %s: %m", settings.card);
    return false;
}

bool card_join(void)
{
    own.process = (uint64_t)getpid();
    if (!settings.card)
        return true;
    open_file();
    lock_slot(CARD_SLOTS, F_SETLKW, F_WRLCK);
    for (int index = 0; file >= 0 && own_index < 0 && index < CARD_SLOTS; index++)
        if (lock_slot(index, F_SETLK, F_WRLCK) == F_WRLCK)
            own_index = index;
    if (own_index < 0)
        message("cannot join the card %s: %m", settings.card);
    bool joined = own_index >= 0 && publish();
    lock_slot(CARD_SLOTS, F_SETLK, F_UNLCK);
    return joined;
}

static void add_user(struct card_state *state, const struct slot *slot, int device)
{
    if (!slot->bytes[device])
        return;
    state->used += slot->bytes[device];
    state->users[state->user_count++] = (struct card_user){slot->process, slot->bytes[device]};
}

void card_read(int device, struct card_state *state)
{
    state->capacity = settings.capacity;
    state->used = state->user_count = 0;
    add_user(state, &own, device);
    struct slot slots[CARD_SLOTS];
    ssize_t length = open_file() ? pread(file, slots, sizeof slots, 0) : 0;
    for (int index = 0; place_of(index + 1) <= length; index++)
        if (lock_slot(index, F_GETLK, F_WRLCK) == F_WRLCK)
            add_user(state, &slots[index], device);
}

CUresult card_take(int device, uint64_t bytes)
{
    struct card_state state;
    lock_slot(CARD_SLOTS, F_SETLKW, F_WRLCK);
    card_read(device, &state);
    bool fits = bytes <= state.capacity && state.used <= state.capacity - bytes;
    if (fits) {
        own.bytes[device] += bytes;
        tally.peak = max_u64(tally.peak, own.bytes[0]);
        tally.peer_peak = max_u64(tally.peer_peak, own.bytes[1]);
        publish();
    }
    lock_slot(CARD_SLOTS, F_SETLK, F_UNLCK);
    return fits ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

void card_give_back(int device, uint64_t bytes)
{
    own.bytes[device] -= bytes;
    publish();
}
