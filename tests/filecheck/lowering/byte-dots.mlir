// RUN: npuc-opt %s -p "lower{vector_bytes=64 registers=32 dot_run=4 unsigned_dots=true}" | filecheck %s
// RUN: npuc-opt %s -p "lower{vector_bytes=16 registers=32 dot_run=4}" | filecheck %s --check-prefix=SIGNED
// RUN: npuc-opt %s -p "lower{vector_bytes=64 registers=32 dot_run=4 unsigned_dots=true disable=vnni}" | filecheck %s --check-prefix=OFF

// The codes are made with the machine's sign, and the product reads them where they lie.
// CHECK-LABEL: @dense(
// CHECK: route = "gemm"
// CHECK-NOT: loop.map
// CHECK: memref<7x2x4xui8
// CHECK-NOT: loop.map
// CHECK: loop.matmul
// SIGNED-LABEL: @dense(
// SIGNED: route = "gemm"
// SIGNED-NOT: loop.map
// SIGNED: memref<7x2x4xi8
// OFF-LABEL: @dense(
// OFF: memref<7x4x2xi16
func.func @dense(%real: tensor<7x8xf32>) -> tensor<7x1xf32> {
  %s = nn.constant <0.5 : tensor<f32>>
  %z = nn.constant <3 : tensor<i8>>
  %codes = nn.constant <[[0], [1], [2], [3], [4], [5], [6], [7]] : tensor<8x1xi8>>
  %q = quant.quantize %real, %s, %z : (tensor<7x8xf32>, tensor<f32>, tensor<i8>) -> tensor<7x8xi8>
  %x = quant.dequantize %q, %s, %z : (tensor<7x8xi8>, tensor<f32>, tensor<i8>) -> tensor<7x8xf32>
  %w = quant.dequantize %codes, %s : (tensor<8x1xi8>, tensor<f32>) -> tensor<8x1xf32>
  %y = nn.matmul %x, %w : (tensor<7x8xf32>, tensor<8x1xf32>) -> tensor<7x1xf32>
  func.return %y : tensor<7x1xf32>
}

// Depthwise weights stay bytes, and all the taps are written out, to be taken four at a time.
// CHECK-LABEL: @depthwise(
// CHECK: tensor<5x5x2xi8
// CHECK: loop.depthwise {{.*}}unroll = 25
// OFF-LABEL: @depthwise(
// OFF: tensor<5x5x2xf32
func.func @depthwise(%q: tensor<1x2x8x8xui8>) -> tensor<1x2x4x4xf32> {
  %s = nn.constant <0.5 : tensor<f32>>
  %codes = nn.constant <3 : tensor<2x1x5x5xi8>>
  %x = quant.dequantize %q, %s : (tensor<1x2x8x8xui8>, tensor<f32>) -> tensor<1x2x8x8xf32>
  %w = quant.dequantize %codes, %s : (tensor<2x1x5x5xi8>, tensor<f32>) -> tensor<2x1x5x5xf32>
  %y = nn.conv %x, %w group = 2 : (tensor<1x2x8x8xf32>, tensor<2x1x5x5xf32>) -> tensor<1x2x4x4xf32>
  func.return %y : tensor<1x2x4x4xf32>
}
