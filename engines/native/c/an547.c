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

/* run.sh names the files by their places among its arguments. The C library keeps only a few open. */
static FILE *open_file(int number, const char *mode) {
    char name[16];
    sprintf(name, "file%d", number);
    FILE *file = fopen(name, mode);
    if (!file) fail(name, "cannot be opened");
    return file;
}

/* Returns whether another sample follows. */
static int read_input(int number, long sample, void *data) {
    FILE *file = open_file(number, "rb");
    size_t bytes = model_inputs[number].bytes;
    if (fseek(file, sample * bytes, SEEK_SET) || fread(data, 1, bytes, file) != bytes) {
        fail(model_inputs[number].name, "its file ends within a sample");
    }
    int has_more = bytes && fgetc(file) != EOF;
    fclose(file);
    return has_more;
}

static void write_output(int number, const void *data) {
    FILE *file = open_file(MODEL_INPUT_COUNT + number, "ab");
    size_t bytes = model_outputs[number].bytes;
    if (fwrite(data, 1, bytes, file) != bytes || fclose(file)) {
        fail(model_outputs[number].name, "its file cannot be written");
    }
}

static void run_samples(void) {
    void *inputs[MODEL_INPUT_COUNT + 1] = {NULL}, *outputs[MODEL_OUTPUT_COUNT + 1] = {NULL};
    for (int i = 0; i < MODEL_INPUT_COUNT; i++) inputs[i] = place(&model_inputs[i]);
    for (int i = 0; i < MODEL_OUTPUT_COUNT; i++) outputs[i] = place(&model_outputs[i]);
    for (long sample = 0, goes_on = 1; goes_on; sample++) {
        goes_on = 0;
        for (int i = 0; i < MODEL_INPUT_COUNT; i++) goes_on |= read_input(i, sample, inputs[i]);
        int status = model_run(model_weights, arena, (const void *const *)inputs, outputs);
        if (status) fail("model", model_errors[status]);
        for (int i = 0; i < MODEL_OUTPUT_COUNT; i++) write_output(i, outputs[i]);
    }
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
