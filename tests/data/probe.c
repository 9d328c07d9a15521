/* Stands between a build's example and its model_run, which is renamed to probed_run. It prints the
 * stack that a run took, and whether the run wrote beside its arena or an output. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "model.h"

#define PAINT 0xA5
#define PAINTED_BYTES 65536
#define MARGIN 260 /* So buffers start at multiples of 4, and at none of 8. */

int probed_run(const void *weights, void *arena, const void *const inputs[], void *const outputs[]);

static unsigned char pool[1 << 23] __attribute__((aligned(8)));

static unsigned char *next_start(unsigned char *start, size_t bytes) {
    return start + (bytes + 7) / 8 * 8 + 256;
}

static int is_painted(const unsigned char *start, const unsigned char *end) {
    while (start < end && *start == PAINT) start++;
    return start == end;
}

int model_run(const void *weights, void *unused, const void *const inputs[], void *const outputs[]) {
    unsigned char *arena = pool + MARGIN, *starts[MODEL_OUTPUT_COUNT + 1];
    starts[0] = next_start(arena, MODEL_ARENA_BYTES);
    for (int i = 0; i < MODEL_OUTPUT_COUNT; i++) {
        starts[i + 1] = next_start(starts[i], model_outputs[i].bytes);
    }
    memset(pool, PAINT, starts[MODEL_OUTPUT_COUNT] - pool);

    volatile unsigned char *top;
    __asm__ volatile("mov %0, sp" : "=r"(top));
    volatile unsigned char *deepest = top - PAINTED_BYTES;
    for (volatile unsigned char *at = deepest; at < top; at++) *at = PAINT;
    int status = probed_run(weights, arena, inputs, (void *const *)starts);
    while (*deepest == PAINT) deepest++;

    int intact = is_painted(pool, arena) && is_painted(arena + MODEL_ARENA_BYTES, starts[0]);
    for (int i = 0; i < MODEL_OUTPUT_COUNT; i++) {
        intact &= is_painted(starts[i] + model_outputs[i].bytes, starts[i + 1]);
        memcpy(outputs[i], starts[i], model_outputs[i].bytes);
    }
    dprintf(1, "%d %d %d\n", intact, top - deepest, (int)MODEL_STACK_BYTES);
    return status;
}
