// A Kokkos tool that only counts its calls.
#include <stdint.h>
#include <stdio.h>

static long calls;

void kokkosp_begin_parallel_for(const char *name, uint32_t device, uint64_t *handle) { calls++; }
void kokkosp_end_parallel_for(uint64_t handle) { calls++; }
void kokkosp_finalize_library(void) { printf("%ld\n", calls); }
