/* Written by `npuc build` for $triple, CPU $cpu. Link with model.o and -lm. */
#ifndef NPUC_MODEL_H
#define NPUC_MODEL_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MODEL_WEIGHTS_BYTES ((size_t)$weights_bytes)
#define MODEL_ARENA_BYTES ((size_t)$arena_bytes)
#define MODEL_ALIGNMENT 64 /* $alignment */
#define MODEL_INPUT_COUNT $input_count
#define MODEL_OUTPUT_COUNT $output_count

/* Tensors are dense and row-major. Each list of them ends with a null name. */
struct model_tensor {
    const char *name;
    const char *type;
    size_t bytes;
    /* A code stands for (code - zero_point) * scale. The scale is 0 if the tensor holds no codes. */
    float scale;
    int zero_point;
};
$tensors
/* What each status of model_run means. */
static const char *const model_errors[] = {
    "no error",$errors
};

/* Runs the model on the calling thread and returns 0, or else an index into model_errors, in which
 * case the outputs mean nothing.
 *
 * `weights` holds weights.bin, and is only read. `arena` is MODEL_ARENA_BYTES of scratch space with
 * any content. The arena and the outputs must overlap nothing. Calls that each have their own arena
 * and outputs may run at once. */
int model_run(const void *weights, void *arena, const void *const inputs[], void *const outputs[]);
$more
#ifdef __cplusplus
}
#endif

#endif
