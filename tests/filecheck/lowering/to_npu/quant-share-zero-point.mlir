// RUN: npuc-opt %s -p select-quantized-kernels | filecheck %s

// CHECK-LABEL: @alike(
// CHECK: npu.compressed_matmul {{.*}} tensor<2xf32>, tensor<ui8>)
func.func @alike(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %codes = nn.constant <[[1, 2], [3, 4]] : tensor<2x2xui8>>
  %scale = nn.constant <[0.5, 0.25] : tensor<2xf32>>
  %zero = nn.constant <[8, 8] : tensor<2xui8>>
  %w = quant.dequantize %codes, %scale, %zero : (tensor<2x2xui8>, tensor<2xf32>, tensor<2xui8>) -> tensor<2x2xf32>
  %y = nn.matmul %x, %w : (tensor<1x2xf32>, tensor<2x2xf32>) -> tensor<1x2xf32>
  func.return %y : tensor<1x2xf32>
}

// CHECK-LABEL: @different(
// CHECK: npu.compressed_matmul {{.*}} zero_point_order = "N"
func.func @different(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %codes = nn.constant <[[1, 2], [3, 4]] : tensor<2x2xui8>>
  %scale = nn.constant <[0.5, 0.25] : tensor<2xf32>>
  %zero = nn.constant <[8, 9] : tensor<2xui8>>
  %w = quant.dequantize %codes, %scale, %zero : (tensor<2x2xui8>, tensor<2xf32>, tensor<2xui8>) -> tensor<2x2xf32>
  %y = nn.matmul %x, %w : (tensor<1x2xf32>, tensor<2x2xf32>) -> tensor<1x2xf32>
  func.return %y : tensor<1x2xf32>
}
