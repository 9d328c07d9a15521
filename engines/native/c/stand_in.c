/* Written by `npuc build`: the NPU's regions compiled for the CPU, for a board that has no NPU. */
#include "model.h"

#define ALIGNED __attribute__((aligned(MODEL_ALIGNMENT)))

typedef int run(const void *weights, void *arena, const void *const inputs[], void *const outputs[]);
$definitions
static const struct {
    run *code;
    const unsigned char *weights;
} regions[] = {$regions
};

static unsigned char arena[$arena_bytes] ALIGNED;

int model_run_region(int region, const void *const inputs[], void *const outputs[]) {
    return regions[region].code(regions[region].weights, arena, inputs, outputs);
}
