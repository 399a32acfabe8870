/* Moved. Include the header below instead. */
#include "planner/loop/extract.h"
