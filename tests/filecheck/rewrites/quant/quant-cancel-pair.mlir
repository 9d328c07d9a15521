// RUN: npuc-opt %s -p 'quant-cancel-pair' | filecheck %s

// CHECK-LABEL: @equal(
// CHECK-NEXT: func.return %q
func.func @equal(%q: tensor<4xi8>) -> tensor<4xi8> {
  %s1 = nn.constant <0.5 : tensor<f32>>
  %z1 = nn.constant <3 : tensor<i8>>
  %s2 = nn.constant <0.5 : tensor<f32>>
  %z2 = nn.constant <3 : tensor<i8>>
  %x = quant.dequantize %q, %s1, %z1 : (tensor<4xi8>, tensor<f32>, tensor<i8>) -> tensor<4xf32>
  %y = quant.quantize %x, %s2, %z2 : (tensor<4xf32>, tensor<f32>, tensor<i8>) -> tensor<4xi8>
  func.return %y : tensor<4xi8>
}

// CHECK-LABEL: @other_scale(
// CHECK: quant.quantize
func.func @other_scale(%q: tensor<4xi8>) -> tensor<4xi8> {
  %s1 = nn.constant <0.5 : tensor<f32>>
  %z1 = nn.constant <3 : tensor<i8>>
  %s2 = nn.constant <0.25 : tensor<f32>>
  %z2 = nn.constant <3 : tensor<i8>>
  %x = quant.dequantize %q, %s1, %z1 : (tensor<4xi8>, tensor<f32>, tensor<i8>) -> tensor<4xf32>
  %y = quant.quantize %x, %s2, %z2 : (tensor<4xf32>, tensor<f32>, tensor<i8>) -> tensor<4xi8>
  func.return %y : tensor<4xi8>
}

// CHECK-LABEL: @other_type(
// CHECK: quant.quantize
func.func @other_type(%q: tensor<4xi8>) -> tensor<4xui8> {
  %s1 = nn.constant <0.5 : tensor<f32>>
  %z1 = nn.constant <3 : tensor<i8>>
  %s2 = nn.constant <0.5 : tensor<f32>>
  %z2 = nn.constant <131 : tensor<ui8>>
  %x = quant.dequantize %q, %s1, %z1 : (tensor<4xi8>, tensor<f32>, tensor<i8>) -> tensor<4xf32>
  %y = quant.quantize %x, %s2, %z2 : (tensor<4xf32>, tensor<f32>, tensor<ui8>) -> tensor<4xui8>
  func.return %y : tensor<4xui8>
}

// CHECK-LABEL: @zero_scale(
// CHECK: quant.quantize
func.func @zero_scale(%q: tensor<4xi8>) -> tensor<4xi8> {
  %s1 = nn.constant <0.0 : tensor<f32>>
  %z1 = nn.constant <3 : tensor<i8>>
  %s2 = nn.constant <0.0 : tensor<f32>>
  %z2 = nn.constant <3 : tensor<i8>>
  %x = quant.dequantize %q, %s1, %z1 : (tensor<4xi8>, tensor<f32>, tensor<i8>) -> tensor<4xf32>
  %y = quant.quantize %x, %s2, %z2 : (tensor<4xf32>, tensor<f32>, tensor<i8>) -> tensor<4xi8>
  func.return %y : tensor<4xi8>
}
