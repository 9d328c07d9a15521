// RUN: npuc-opt %s -p 'quant-import-qoperator' | filecheck %s

// CHECK-LABEL: @integer_product(
// CHECK: quant.centre
// CHECK: quant.centre
// CHECK-NEXT: nn.matmul {{.*}} -> tensor<2x3xi32>
func.func @integer_product(%a: tensor<2x4xui8>, %b: tensor<4x3xi8>) -> tensor<2x3xi32> {
  %y = quant.matmul_integer %a, %b : (tensor<2x4xui8>, tensor<4x3xi8>) -> tensor<2x3xi32>
  func.return %y : tensor<2x3xi32>
}

// CHECK-LABEL: @packed_weights(
// CHECK: quant.unpack {{.*}} bits = 4 count = 20
// CHECK-NEXT: nn.constant {{.*}}[8, 8]{{.*}} tensor<3x2xui8>
// CHECK-NEXT: quant.dequantize {{.*}} block_size = 16
// CHECK-NEXT: nn.transpose
// CHECK-NEXT: nn.matmul
func.func @packed_weights(%a: tensor<2x20xf32>, %b: tensor<3x2x8xui8>, %s: tensor<3x2xf32>) -> tensor<2x3xf32> {
  %y = quant.matmul_nbits %a, %b, %s K = 20 N = 3 block_size = 16 : (tensor<2x20xf32>, tensor<3x2x8xui8>, tensor<3x2xf32>) -> tensor<2x3xf32>
  func.return %y : tensor<2x3xf32>
}

// CHECK-LABEL: @sigmoid(
// CHECK: quant.dequantize
// CHECK-NEXT: nn.sigmoid
// CHECK-NEXT: quant.quantize
func.func @sigmoid(%x: tensor<4xi8>, %s: tensor<f32>, %z: tensor<i8>) -> tensor<4xi8> {
  %y = quant.qlinear_sigmoid %x, %s, %z, %s, %z : (tensor<4xi8>, tensor<f32>, tensor<i8>, tensor<f32>, tensor<i8>) -> tensor<4xi8>
  func.return %y : tensor<4xi8>
}
