/* Experiments on the driver alone, without the shim. Each prints its findings, one "subject:
 * answer" a line, and exits 1 if a call that it relies on fails. Sizes are counted in granules,
 * which are 2 MiB on a GPU, so that the software driver's small card serves too. */
#ifndef FRUGAL_PROBE_H
#define FRUGAL_PROBE_H

#include <stdint.h>

#include "../../softgpu/kit/program.h"

enum { EXIT_SKIPPED = 77 };

struct probe {
    CUcontext context;
    CUmodule module;
    CUmemAllocationProp on_device;
    size_t granule;
};

/* Nanoseconds on the calling thread's clock, which is virtual on the software driver. */
double probe_now(void);

CUstream probe_stream(void);

/* Keeps one multiprocessor busy. */
void probe_spin(const struct probe *probe, CUstream stream, uint64_t ns);

void probe_blocking(const struct probe *probe);
void probe_stalls(const struct probe *probe);
void probe_costs(const struct probe *probe);
void probe_copies(const struct probe *probe);
void probe_placements(const struct probe *probe);
void probe_in_place(const struct probe *probe);
void probe_waits(const struct probe *probe);
void probe_peer(const struct probe *probe);
/* Each of these ends in a fault, after which the process cannot use the device. */
void probe_protection(const struct probe *probe);
void probe_read_only(const struct probe *probe);
void probe_read_only_host(const struct probe *probe);

#endif
