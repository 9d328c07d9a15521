/* Runs the model once, from files of raw tensors to files of raw tensors.
 *
 *     cc main.c model.o -lm -o model
 *     ./model weights.bin INPUT... OUTPUT...
 */
#include <stdio.h>
#include <stdlib.h>

#include "model.h"

static void fail(const char *culprit, const char *problem) {
    fprintf(stderr, "%s: %s\n", culprit, problem);
    exit(1);
}

static void *allocate(size_t bytes) {
    void *data = aligned_alloc(MODEL_ALIGNMENT, (bytes / MODEL_ALIGNMENT + 1) * MODEL_ALIGNMENT);
    if (!data) fail("model", "out of memory");
    return data;
}

static void *read_file(const char *path, size_t bytes) {
    void *data = allocate(bytes);
    FILE *file = fopen(path, "rb");
    if (!file) fail(path, "cannot be read");
    if (fread(data, 1, bytes, file) != bytes || fgetc(file) != EOF) {
        fprintf(stderr, "%s: must have exactly %zu bytes\n", path, bytes);
        exit(1);
    }
    fclose(file);
    return data;
}

static void write_file(const char *path, const void *data, size_t bytes) {
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(data, 1, bytes, file) != bytes || fclose(file)) {
        fail(path, "cannot be written");
    }
}

static void list(const char *role, const struct model_tensor *tensor) {
    for (; tensor->name; tensor++) {
        fprintf(stderr, "  %s %s: %s, %zu bytes\n", role, tensor->name, tensor->type, tensor->bytes);
    }
}

int main(int argc, char **argv) {
    if (argc != 2 + MODEL_INPUT_COUNT + MODEL_OUTPUT_COUNT) {
        fprintf(stderr, "usage: %s weights.bin INPUT... OUTPUT...\n", argv[0]);
        list("input", model_inputs);
        list("output", model_outputs);
        return 2;
    }
    char **input_paths = argv + 2, **output_paths = input_paths + MODEL_INPUT_COUNT;
    const void *inputs[MODEL_INPUT_COUNT + 1] = {NULL};
    void *outputs[MODEL_OUTPUT_COUNT + 1] = {NULL};

    const void *weights = read_file(argv[1], MODEL_WEIGHTS_BYTES);
    void *arena = allocate(MODEL_ARENA_BYTES);
    for (int i = 0; i < MODEL_INPUT_COUNT; i++) {
        inputs[i] = read_file(input_paths[i], model_inputs[i].bytes);
    }
    for (int i = 0; i < MODEL_OUTPUT_COUNT; i++) {
        outputs[i] = allocate(model_outputs[i].bytes);
    }

    int status = model_run(weights, arena, inputs, outputs);
    if (status) fail("model", model_errors[status]);

    for (int i = 0; i < MODEL_OUTPUT_COUNT; i++) {
        write_file(output_paths[i], outputs[i], model_outputs[i].bytes);
    }
    return 0;
}
