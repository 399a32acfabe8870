/* Moved. Include the header below instead. */
#include "planner/core/random.h"
