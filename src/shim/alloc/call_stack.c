/* Unwinding costs about a microsecond a frame. But a function's frame has the same size each time
 * that it makes a given call, so if the stack pointer is as it was for an earlier stack, and the
 * slots that held that stack's return addresses still hold them, it is the same stack. The answer
 * only labels a buffer, so a function that defeats this with alloca does no harm. */
#include "shim/alloc/call_stack.h"

#include <unwind.h>

#include "shim/core/state.h"
#include "shim/core/table.h"

#define MOST_AT_ONE_DEPTH 256

/* The stacks that were seen at one value of the stack pointer, the latest first. */
struct depth {
    struct entry entry;
    struct call_stack *stacks;
};

struct unwinding {
    struct call_stack *stack;
    const void *const *frame_bottom;
};

static struct entry *depths;

/* In these two, the slots belong to other functions' frames. */
__attribute__((no_sanitize("address", "thread"))) static _Unwind_Reason_Code
add_frame(struct _Unwind_Context *frame, void *context)
{
    struct unwinding *unwinding = context;
    struct call_stack *stack = unwinding->stack;
    /* NOLINTBEGIN(performance-no-int-to-ptr): the unwinder gives addresses as integers */
    const void *address = (const void *)_Unwind_GetIP(frame);
    const void *const *callee_top = (const void *const *)_Unwind_GetCFA(frame);
    /* NOLINTEND(performance-no-int-to-ptr) */
    if (!address)
        return _URC_END_OF_STACK;
    if (callee_top <= unwinding->frame_bottom)
        return _URC_NO_REASON;

    const void *const *slot = callee_top - 1;
    while (slot >= unwinding->frame_bottom && *slot != address)
        slot--;
    stack->slots[stack->count] = slot >= unwinding->frame_bottom ? slot : NULL;
    stack->addresses[stack->count++] = address;
    unwinding->frame_bottom = callee_top;
    return stack->count < STACK_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

__attribute__((no_sanitize("address", "thread"))) static bool
is_current(const struct call_stack *stack)
{
    for (unsigned i = 0; i < stack->count; i++)
        if (!stack->slots[i] || *stack->slots[i] != stack->addresses[i])
            return false;
    return true;
}

/* Unlinks and returns the current stack, or a record that can be reused, or NULL. */
static struct call_stack *take_stack(struct depth *depth, bool *current)
{
    unsigned count = 0;
    for (struct call_stack **link = &depth->stacks; *link; link = &(*link)->next) {
        struct call_stack *stack = *link;
        *current = is_current(stack);
        if (*current || ++count == MOST_AT_ONE_DEPTH) {
            *link = stack->next;
            return stack;
        }
    }
    return NULL;
}

__attribute__((noinline)) struct call_stack *call_stack_here(void)
{
    const void *const *here = __builtin_frame_address(0);
    struct depth *depth = table_find(depths, (uintptr_t)here);
    if (!depth && !(depth = table_create(&depths, (uintptr_t)here, sizeof *depth)))
        return NULL;
    bool current = false;
    struct call_stack *stack = take_stack(depth, &current);
    if (!stack)
        stack = malloc(sizeof *stack);
    if (!stack) {
        shim_have_memory(false);
        return NULL;
    }
    if (!current) {
        *stack = (struct call_stack){0};
        _Unwind_Backtrace(add_frame, &(struct unwinding){stack, here});
    }
    stack->next = depth->stacks;
    depth->stacks = stack;
    return stack;
}
