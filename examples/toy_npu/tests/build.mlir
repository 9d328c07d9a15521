// RUN: rm -rf %t && npuc build %s --load %S/../toy.py --target %S/../toy.yaml -o %t
// RUN: filecheck %s < %t/region0.s

// The convolution and the activation are one instruction, which ends in a table.
// CHECK:      .input t{{[0-9]+}} [1, 4, 4, 2]
// CHECK:      conv
// CHECK:        | table r{{[0-9]+}}, r{{[0-9]+}} entries={{[0-9a-f]+$}}
// CHECK:      .output t{{[0-9]+}} [1, 2, 2, 2]
func.func @main(%x: tensor<1x2x4x4xi8>) -> tensor<1x2x2x2xi8> {
  %scale = nn.constant <0.125 : tensor<f32>>
  %zero = nn.constant <0 : tensor<i8>>
  %codes = nn.constant <3 : tensor<2x2x3x3xi8>>
  %w = quant.dequantize %codes, %scale, %zero : (tensor<2x2x3x3xi8>, tensor<f32>, tensor<i8>) -> tensor<2x2x3x3xf32>
  %real = quant.dequantize %x, %scale, %zero : (tensor<1x2x4x4xi8>, tensor<f32>, tensor<i8>) -> tensor<1x2x4x4xf32>
  %sum = nn.conv %real, %w : (tensor<1x2x4x4xf32>, tensor<2x2x3x3xf32>) -> tensor<1x2x2x2xf32>
  %r = nn.relu %sum : (tensor<1x2x2x2xf32>) -> tensor<1x2x2x2xf32>
  %square = nn.mul %r, %r : (tensor<1x2x2x2xf32>, tensor<1x2x2x2xf32>) -> tensor<1x2x2x2xf32>
  %y = quant.quantize %square, %scale, %zero : (tensor<1x2x2x2xf32>, tensor<f32>, tensor<i8>) -> tensor<1x2x2x2xi8>
  func.return %y : tensor<1x2x2x2xi8>
}
