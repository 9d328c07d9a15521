/* Runs the model on QEMU's board mps3-an547, once for each sample in the input files.
 * run.sh builds and starts it. The files are the host's, which the C library reaches by semihosting.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "model.h"

#define CPACR (*(volatile uint32_t *)0xE000ED88)
#define ALIGNED __attribute__((aligned(MODEL_ALIGNMENT)))

static unsigned char arena[MODEL_ARENA_BYTES + 1] ALIGNED;
static unsigned char tensors[$tensor_bytes] ALIGNED;

static void fail(const char *culprit, const char *problem) {
    fprintf(stderr, "%s: %s\n", culprit, problem);
    _exit(1);
}

static void *place(const struct model_tensor *tensor) {
    static size_t used;
    void *start = tensors + used;
    used += (tensor->bytes / MODEL_ALIGNMENT + 1) * MODEL_ALIGNMENT;
    return start;
}

/* run.sh names the files by their places among its arguments. */
static FILE *open_file(int place, const char *mode) {
    char name[16];
    sprintf(name, "file%d", place);
    FILE *file = fopen(name, mode);
    if (!file) fail(name, "cannot be opened");
    return file;
}

static int has_more(FILE *file) { return ungetc(fgetc(file), file) != EOF; }

static void run_samples(void) {
    FILE *sources[MODEL_INPUT_COUNT + 1] = {NULL}, *results[MODEL_OUTPUT_COUNT + 1] = {NULL};
    void *inputs[MODEL_INPUT_COUNT + 1] = {NULL}, *outputs[MODEL_OUTPUT_COUNT + 1] = {NULL};
    for (int i = 0; i < MODEL_INPUT_COUNT; i++) {
        sources[i] = open_file(i, "rb");
        inputs[i] = place(&model_inputs[i]);
    }
    for (int i = 0; i < MODEL_OUTPUT_COUNT; i++) {
        results[i] = open_file(MODEL_INPUT_COUNT + i, "wb");
        outputs[i] = place(&model_outputs[i]);
    }
    int goes_on;
    do {
        goes_on = 0;
        for (int i = 0; i < MODEL_INPUT_COUNT; i++) {
            size_t bytes = model_inputs[i].bytes;
            if (fread(inputs[i], 1, bytes, sources[i]) != bytes) {
                fail(model_inputs[i].name, "its file ends within a sample");
            }
            goes_on |= bytes && has_more(sources[i]);
        }
        int status = model_run(model_weights, arena, (const void *const *)inputs, outputs);
        if (status) fail("model", model_errors[status]);
        for (int i = 0; i < MODEL_OUTPUT_COUNT; i++) {
            size_t bytes = model_outputs[i].bytes;
            if (fwrite(outputs[i], 1, bytes, results[i]) != bytes || fflush(results[i])) {
                fail(model_outputs[i].name, "its file cannot be written");
            }
        }
    } while (goes_on);
}

void initialise_monitor_handles(void);

void reset(void) {
    CPACR |= 0xF << 20; /* The FPU and Helium are off at first. */
    __asm__ volatile("dsb; isb");
    initialise_monitor_handles();
    run_samples();
    _exit(0);
}

static void fault(void) { fail("processor", "hard fault"); }

extern char stack_top[];

static const struct {
    void *stack;
    void (*handlers[3])(void);
} vectors __attribute__((section(".vectors"), used)) = {stack_top, {reset, fault, fault}};
