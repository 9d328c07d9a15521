// RUN: npuc-opt %s -p 'quant-propagate' | filecheck %s

// CHECK-LABEL: @two_moves(
// CHECK-NEXT: nn.transpose %q
// CHECK-NEXT: nn.flatten {{.*}} -> tensor<1x6xi8>
// CHECK-NEXT: func.return
func.func @two_moves(%q: tensor<2x3xi8>) -> tensor<1x6xi8> {
  %s1 = nn.constant <0.5 : tensor<f32>>
  %z1 = nn.constant <3 : tensor<i8>>
  %s2 = nn.constant <0.5 : tensor<f32>>
  %z2 = nn.constant <3 : tensor<i8>>
  %x = quant.dequantize %q, %s1, %z1 : (tensor<2x3xi8>, tensor<f32>, tensor<i8>) -> tensor<2x3xf32>
  %t = nn.transpose %x : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %f = nn.flatten %t axis = 0 : (tensor<3x2xf32>) -> tensor<1x6xf32>
  %y = quant.quantize %f, %s2, %z2 : (tensor<1x6xf32>, tensor<f32>, tensor<i8>) -> tensor<1x6xi8>
  func.return %y : tensor<1x6xi8>
}

// CHECK-LABEL: @other_scale(
// CHECK: nn.flatten {{.*}} -> tensor<1x6xf32>
// CHECK-NEXT: quant.quantize
func.func @other_scale(%q: tensor<2x3xi8>) -> tensor<1x6xi8> {
  %s1 = nn.constant <0.5 : tensor<f32>>
  %z1 = nn.constant <3 : tensor<i8>>
  %s2 = nn.constant <0.25 : tensor<f32>>
  %z2 = nn.constant <3 : tensor<i8>>
  %x = quant.dequantize %q, %s1, %z1 : (tensor<2x3xi8>, tensor<f32>, tensor<i8>) -> tensor<2x3xf32>
  %t = nn.transpose %x : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %f = nn.flatten %t axis = 0 : (tensor<3x2xf32>) -> tensor<1x6xf32>
  %y = quant.quantize %f, %s2, %z2 : (tensor<1x6xf32>, tensor<f32>, tensor<i8>) -> tensor<1x6xi8>
  func.return %y : tensor<1x6xi8>
}
