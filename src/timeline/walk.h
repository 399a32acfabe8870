/* Former names, until their users have moved to simulation.h. */
#include "timeline/simulation.h"
#define walk simulation
#define WALK_OK SIMULATION_OK
#define WALK_MAX_CHUNKS SIMULATION_MAX_CHUNKS
#define walk_begin simulation_begin
#define walk_end simulation_end
#define walk_offload simulation_offload
#define walk_prefetch simulation_prefetch
#define walk_release simulation_release
#define walk_step simulation_step
#define walk_chunk_bytes simulation_chunk_bytes
#define walk_is_clean simulation_is_clean
