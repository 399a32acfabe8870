/* Moved. Include the header below instead. */
#include "planner/sweep.h"
