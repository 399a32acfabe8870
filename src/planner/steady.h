/* Moved. Include the header below instead. */
#include "planner/loop/steady_state.h"
