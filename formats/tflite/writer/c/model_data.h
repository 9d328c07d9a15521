/* Written by `npuc build`. Compile model_data.c as C11 or C++, and call tflite::GetModel(model_data). */
#ifndef NPUC_MODEL_DATA_H
#define NPUC_MODEL_DATA_H

#ifdef __cplusplus
extern "C" {
#endif

#define MODEL_DATA_BYTES $size

extern const unsigned char model_data[MODEL_DATA_BYTES];

#ifdef __cplusplus
}
#endif

#endif
