/* Written by `npuc build`: the bytes of weights.bin. */
#include "model.h"

const unsigned char model_weights[MODEL_WEIGHTS_BYTES] __attribute__((aligned(MODEL_ALIGNMENT))) = {
$bytes
};
