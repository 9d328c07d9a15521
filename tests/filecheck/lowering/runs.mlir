// RUN: npuc-opt %s -p "lower{vector_bytes=16 registers=8 dots_across=true}" | filecheck %s
// RUN: npuc-opt %s -p "lower{vector_bytes=4 registers=14 dots_across=true}" | filecheck %s --check-prefix=DSP

// Helium takes a row of a patch, 3 pixels of 3 channels, as one run. The DSP instructions take
// words, so the channels are filled up to 4.
// CHECK: memref<1x4x4x3x1x9xi8
// CHECK: loop.matmul {{.*}}block = [2, 4], unroll = 9, across = 1
// DSP: memref<1x4x4x3x3x4xi8
// DSP: loop.matmul {{.*}}block = [2, 2], unroll = 16, across = 1
func.func @main(%q: tensor<1x3x6x6xi8>) -> tensor<1x8x4x4xf32> {
  %s = nn.constant <0.5 : tensor<f32>>
  %codes = nn.constant <3 : tensor<8x3x3x3xi8>>
  %x = quant.dequantize %q, %s : (tensor<1x3x6x6xi8>, tensor<f32>) -> tensor<1x3x6x6xf32>
  %w = quant.dequantize %codes, %s : (tensor<8x3x3x3xi8>, tensor<f32>) -> tensor<8x3x3x3xf32>
  %y = nn.conv %x, %w : (tensor<1x3x6x6xf32>, tensor<8x3x3x3xf32>) -> tensor<1x8x4x4xf32>
  func.return %y : tensor<1x8x4x4xf32>
}

// A row of this patch has only 3 bytes, so for Helium a copy joins all 9.
// CHECK-LABEL: @one_channel
// CHECK: loop.copy
// CHECK: memref<1x4x4x1x9xi8
// CHECK: loop.matmul {{.*}}across = 1
func.func @one_channel(%q: tensor<1x1x6x6xi8>) -> tensor<1x16x4x4xf32> {
  %s = nn.constant <0.5 : tensor<f32>>
  %codes = nn.constant <3 : tensor<16x1x3x3xi8>>
  %x = quant.dequantize %q, %s : (tensor<1x1x6x6xi8>, tensor<f32>) -> tensor<1x1x6x6xf32>
  %w = quant.dequantize %codes, %s : (tensor<16x1x3x3xi8>, tensor<f32>) -> tensor<16x1x3x3xf32>
  %y = nn.conv %x, %w : (tensor<1x1x6x6xf32>, tensor<16x1x3x3xf32>) -> tensor<1x16x4x4xf32>
  func.return %y : tensor<1x16x4x4xf32>
}
