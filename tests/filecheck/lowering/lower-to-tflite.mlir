// RUN: npuc-opt %s --split-input-file -p lower-to-tflite | filecheck %s

// The sum has no scale. Only its values from -3 to 12.7 reach the result, so those get the codes.

// CHECK-LABEL: @scale_from_the_next(
// CHECK: %[[SUM:.*]] = nn.add
// CHECK: %[[CODES:.*]] = quant.quantize %[[SUM]]{{.*}}xi8>
// CHECK: %[[REAL:.*]] = quant.dequantize %[[CODES]]
// CHECK: nn.hard_swish %[[REAL]]
func.func @scale_from_the_next(%p: tensor<4xi8>, %q: tensor<4xi8>) -> tensor<4xi8> {
  %s = nn.constant <0.1 : tensor<f32>>
  %a = quant.dequantize %p, %s : (tensor<4xi8>, tensor<f32>) -> tensor<4xf32>
  %b = quant.dequantize %q, %s : (tensor<4xi8>, tensor<f32>) -> tensor<4xf32>
  %sum = nn.add %a, %b : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %h = nn.hard_swish %sum : (tensor<4xf32>) -> tensor<4xf32>
  %y = quant.quantize %h, %s output_dtype = i8 : (tensor<4xf32>, tensor<f32>) -> tensor<4xi8>
  func.return %y : tensor<4xi8>
}

// -----

// Sin computes in floats, so nothing before it is rounded.

// CHECK-LABEL: @floats_stay_floats(
// CHECK: %[[SUM:.*]] = nn.add
// CHECK-NEXT: nn.sin %[[SUM]]
func.func @floats_stay_floats(%p: tensor<4xi8>) -> tensor<4xi8> {
  %s = nn.constant <0.1 : tensor<f32>>
  %a = quant.dequantize %p, %s : (tensor<4xi8>, tensor<f32>) -> tensor<4xf32>
  %sum = nn.add %a, %a : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %h = nn.sin %sum : (tensor<4xf32>) -> tensor<4xf32>
  %y = quant.quantize %h, %s output_dtype = i8 : (tensor<4xf32>, tensor<f32>) -> tensor<4xi8>
  func.return %y : tensor<4xi8>
}
