/* Former name, until its users have moved. */
#include "planner/command/sweep.h"
