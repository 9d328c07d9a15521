// Written by `npuc build`: the ops of model.tflite, for TensorFlow Lite Micro.
#ifndef NPUC_MODEL_OPS_H
#define NPUC_MODEL_OPS_H

#include "tensorflow/lite/micro/micro_mutable_op_resolver.h"

#define MODEL_OP_COUNT $op_count

// `resolver` is a tflite::MicroMutableOpResolver with room for MODEL_OP_COUNT more ops.
template <typename Resolver>
TfLiteStatus RegisterModelOps(Resolver& resolver) {
$registrations
  return kTfLiteOk;
}

#endif
