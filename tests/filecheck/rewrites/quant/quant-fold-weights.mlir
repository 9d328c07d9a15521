// RUN: npuc-opt %s -p 'quant-fold-weights' | filecheck %s

// CHECK-LABEL: @ties_then_zero_point(
// CHECK: nn.constant <[3, 5, 5, 127] : tensor<4xi8>>
// CHECK-NEXT: quant.dequantize
func.func @ties_then_zero_point() -> tensor<4xf32> {
  %s = nn.constant <1.0 : tensor<f32>>
  %z = nn.constant <3 : tensor<i8>>
  %w = nn.constant <[0.5, 1.5, 2.5, 300.0] : tensor<4xf32>>
  %q = quant.quantize %w, %s, %z : (tensor<4xf32>, tensor<f32>, tensor<i8>) -> tensor<4xi8>
  %y = quant.dequantize %q, %s, %z : (tensor<4xi8>, tensor<f32>, tensor<i8>) -> tensor<4xf32>
  func.return %y : tensor<4xf32>
}

// CHECK-LABEL: @scale_is_an_input(
// CHECK: quant.quantize
func.func @scale_is_an_input(%s: tensor<f32>, %z: tensor<i8>) -> tensor<4xi8> {
  %w = nn.constant <1.0 : tensor<4xf32>>
  %q = quant.quantize %w, %s, %z : (tensor<4xf32>, tensor<f32>, tensor<i8>) -> tensor<4xi8>
  func.return %q : tensor<4xi8>
}
