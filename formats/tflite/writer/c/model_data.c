/* Written by `npuc build`: the bytes of model.tflite. */
#include "model_data.h"

#ifdef __cplusplus
alignas($alignment)
#else
_Alignas($alignment)
#endif
const unsigned char model_data[MODEL_DATA_BYTES] = {
$bytes
};
