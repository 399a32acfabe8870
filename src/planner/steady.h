/* Old names, until frugal-plan.c has moved to the new ones. */
#include "planner/loop/steady_state.h"
#define budget effort
#define budget_clock effort_clock
#define steady_price steady_simulate
#define inquire_sweep sweep_limits
#define inquire_least_memory sweep_least_memory
