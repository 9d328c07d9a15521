// RUN: npuc-opt %s -p 'quant-switch-signedness' | filecheck %s

// CHECK-LABEL: @pair(
// CHECK: nn.constant <-8 : tensor<i8>>
// CHECK: quant.quantize {{.*}} -> tensor<4xi8>
func.func @pair(%x: tensor<4xf32>) -> tensor<4xf32> {
  %s = nn.constant <0.5 : tensor<f32>>
  %z = nn.constant <120 : tensor<ui8>>
  %q = quant.quantize %x, %s, %z : (tensor<4xf32>, tensor<f32>, tensor<ui8>) -> tensor<4xui8>
  %y = quant.dequantize %q, %s, %z : (tensor<4xui8>, tensor<f32>, tensor<ui8>) -> tensor<4xf32>
  func.return %y : tensor<4xf32>
}

// CHECK-LABEL: @weight_without_zero_point(
// CHECK: nn.constant <[-128, 127] : tensor<2xi8>>
// CHECK: nn.constant <-128 : tensor<i8>>
func.func @weight_without_zero_point() -> tensor<2xf32> {
  %w = nn.constant <[0, 255] : tensor<2xui8>>
  %s = nn.constant <0.5 : tensor<f32>>
  %y = quant.dequantize %w, %s : (tensor<2xui8>, tensor<f32>) -> tensor<2xf32>
  func.return %y : tensor<2xf32>
}

// CHECK-LABEL: @codes_are_an_input(
// CHECK: quant.dequantize %q
func.func @codes_are_an_input(%q: tensor<4xui8>) -> tensor<4xf32> {
  %s = nn.constant <0.5 : tensor<f32>>
  %z = nn.constant <120 : tensor<ui8>>
  %y = quant.dequantize %q, %s, %z : (tensor<4xui8>, tensor<f32>, tensor<ui8>) -> tensor<4xf32>
  func.return %y : tensor<4xf32>
}
