/* Branches, calls, the end of a thread, and instructions that do nothing here. */
#include "base/size.h"
#include "decode.h"
#include "failure.h"
#include "machine.h"

#define DEEPEST_CALL 1024
#define MOST_BUILTIN_ARGUMENTS 8

/* Copies one lane's argument or result, between registers or variables of two frames. */
static void pass(struct warp *warp, unsigned lane, struct frame *to_frame, const struct operand *to,
                 struct frame *from_frame, const struct operand *from)
{
    uint64_t value = 0;
    const void *source = &value;
    size_t size = sizeof value;
    warp_enter(warp, from_frame);
    if (from->kind == OPERAND_LOCAL) {
        source = local_address(from_frame, lane, from->addend);
        size = from->size;
    } else {
        value = lane_read(warp, from, lane);
    }
    warp_enter(warp, to_frame);
    if (to->kind == OPERAND_LOCAL) {
        /* An array of no stated size, for variable arguments, has no room of its own. */
        memcpy(local_address(to_frame, lane, to->addend), source, min_u64(size, to->size));
    } else {
        memmove(&value, source, min_u64(size, sizeof value));
        lane_write(warp, to, lane, value);
    }
}

static void call_builtin(struct warp *warp, const struct instruction *in, unsigned lane,
                         const struct routine *routine)
{
    uint64_t arguments[MOST_BUILTIN_ARGUMENTS] = {0};
    for (unsigned i = 0; i < MOST_BUILTIN_ARGUMENTS && in->list_count + 1 + i < in->operand_count;
         i++) {
        const struct operand *given = &in->operands[in->list_count + 1 + i];
        if (given->kind == OPERAND_LOCAL)
            memcpy(&arguments[i], local_address(warp->frame, lane, given->addend),
                   min_u64(given->size, sizeof *arguments));
        else
            arguments[i] = lane_read(warp, given, lane);
    }
    const struct operand result = {.addend = routine->builtin(warp, lane, arguments)};
    if (in->list_count)
        pass(warp, lane, warp->frame, &in->operands[0], warp->frame, &result);
}

static void call_routine(struct warp *warp, const struct instruction *in, lane_mask lanes,
                         struct routine *routine)
{
    struct frame *caller = warp->frame;
    if (caller->depth == DEEPEST_CALL)
        fail(PTX_ABORTED, "calls are more than %d deep in %s", DEEPEST_CALL, routine->name);
    if (routine->is_kernel || routine->result_count < in->list_count ||
        routine->formal_count - routine->result_count > in->operand_count - in->list_count - 1U)
        fail(PTX_ABORTED, "a call of %s does not match its parameters", routine->name);
    struct frame *frame = frame_new(routine, lanes);
    frame->parent = caller;
    frame->call = in;
    frame->depth = caller->depth + 1;
    const struct operand *given = &in->operands[in->list_count + 1];
    for (size_t i = routine->result_count; i < routine->formal_count; i++, given++)
        EACH_LANE(lanes, pass(warp, lane, frame, &routine->formals[i], caller, given))
    warp_enter(warp, caller);
    warp_park(warp, (struct path){frame, routine->code, lanes, PATH_READY});
}

static void run_call(struct warp *warp, const struct instruction *in, lane_mask lanes)
{
    const struct ptx_program *program = warp->frame->routine->program;
    const struct operand *callee = &in->operands[in->list_count];
    for (lane_mask same = 0; lanes; lanes &= ~same, same = 0) {
        uint64_t address = lane_read(warp, callee, first_lane(lanes));
        EACH_LANE(lanes, same |= (lane_mask)(lane_read(warp, callee, lane) == address) << lane)
        if (address - ROUTINE_ADDRESS >= program->routine_count)
            fail(PTX_ABORTED, "it called %#lx, which is not a function of its module", address);
        struct routine *routine = program->routines[address - ROUTINE_ADDRESS];
        routine_decode(routine);
        if (routine->builtin) {
            EACH_LANE(same, call_builtin(warp, in, lane, routine))
            warp_park(warp, (struct path){warp->frame, in + 1, same, PATH_READY});
        } else {
            call_routine(warp, in, same, routine);
        }
    }
}

static void run_exit(struct warp *warp, const struct instruction *in, lane_mask lanes)
{
    (void)in;
    for (struct frame *frame = warp->frame, *parent; frame; frame = parent) {
        parent = frame->parent;
        frame_leave(frame, lanes);
    }
    warp->alive &= ~lanes;
    warp_wake(warp, PATH_AT_WARP_SYNC);
}

static void run_return(struct warp *warp, const struct instruction *in, lane_mask lanes)
{
    struct frame *frame = warp->frame, *caller = frame->parent;
    if (!caller) {
        run_exit(warp, in, lanes);
        return;
    }
    const struct instruction *call = frame->call;
    for (size_t i = 0; i < call->list_count; i++)
        EACH_LANE(lanes,
                  pass(warp, lane, caller, &call->operands[i], frame, &frame->routine->formals[i]))
    frame_leave(frame, lanes);
    warp_park(warp, (struct path){caller, call + 1, lanes, PATH_READY});
}

/* Its second operand is the number of branches that follow it: see routine.c. */
static void run_indexed_branch(struct warp *warp, const struct instruction *in, lane_mask lanes)
{
    EACH_LANE(lanes, {
        uint32_t index = (uint32_t)lane_read(warp, &in->operands[0], lane);
        if (index >= in->operands[1].addend)
            fail(PTX_ABORTED, "brx.idx has no target %u", index);
        warp_park(warp, (struct path){warp->frame, in + 1 + index, 1U << lane, PATH_READY});
    })
}

static void run_trap(struct warp *warp, const struct instruction *in, lane_mask lanes)
{
    (void)lanes;
    fail(PTX_ABORTED, "it reached %s in %s", in->mnemonic, warp->frame->routine->name);
}

static void run_sleep(struct warp *warp, const struct instruction *in, lane_mask lanes)
{
    warp->waited_ns += (uint32_t)lane_read(warp, &in->operands[0], first_lane(lanes));
    warp->slept = true;
}

/* The memory stays taken until the launch ends. */
static void run_alloca(struct warp *warp, const struct instruction *in, lane_mask lanes)
{
    uint64_t most = 0;
    EACH_LANE(lanes, most = max_u64(most, lane_read(warp, &in->operands[1], lane)))
    lanes_write(warp, &in->operands[0], lanes, (uintptr_t)locals_take(most));
}

void run_nothing(struct warp *warp, const struct instruction *in, lane_mask lanes)
{
    (void)warp, (void)in, (void)lanes;
}

const struct opcode control_opcodes[] = {
    {"bra", run_nothing, .flow = FLOW_BRANCH},
    {"brx.idx", run_indexed_branch, .flow = FLOW_OWN},
    {"call", run_call, .flow = FLOW_OWN},
    {"ret", run_return, .flow = FLOW_OWN},
    {"exit", run_exit, .flow = FLOW_OWN},
    {"trap", .run = run_trap},
    {"brkpt", .run = run_trap},
    {"nanosleep", .run = run_sleep},
    {"alloca", .run = run_alloca},
    {"stacksave", .run = run_nothing},
    {"stackrestore", .run = run_nothing},
    {"membar", .run = run_nothing},
    {"fence", .run = run_nothing},
    {"prefetch", .run = run_nothing},
    {"prefetchu", .run = run_nothing},
    {"createpolicy", .run = run_nothing},
    {"applypriority", .run = run_nothing},
    {"discard", .run = run_nothing},
    {"pmevent", .run = run_nothing},
    {"setmaxnreg", .run = run_nothing},
    /* A kernel never starts before the one that it depends on has ended. */
    {"griddepcontrol", .run = run_nothing},
    {0},
};
