// RUN: npuc-opt %s -p "lower{vector_bytes=16 registers=32 dot_run=8}" | filecheck %s
// RUN: npuc-opt %s -p "lower{vector_bytes=16 registers=32 dot_run=8 disable=i8mm}" | filecheck %s --check-prefix=OFF
// RUN: npuc-opt %s -p "lower{vector_bytes=16 registers=32 dot_run=8 disable=dotprod}" | filecheck %s --check-prefix=NEON

// The depth is filled up to whole runs of 8, and each column's run lies in one piece.
// CHECK-LABEL: @many_rows(
// CHECK: memref<2x8x4xi8, strided<[32, 1, 8]
// CHECK: loop.matmul {{.*}}block = [{{[2468]}}, 4]
// OFF-LABEL: @many_rows(
// OFF: memref<4x4x4xi8, strided<[16, 1, 4]
// NEON-LABEL: @many_rows(
// NEON: memref<7x15xi16>
// NEON: loop.matmul
// NEON-LABEL: @one_row(
func.func @many_rows(%q: tensor<7x15xi8>) -> tensor<7x4xf32> {
  %s = nn.constant <0.5 : tensor<f32>>
  %codes = nn.constant <[[0, 1, 2, 3], [4, 5, 6, 7], [8, 0, 1, 2], [3, 4, 5, 6], [7, 8, 0, 1], [2, 3, 4, 5], [6, 7, 8, 0], [1, 2, 3, 4], [5, 6, 7, 8], [0, 1, 2, 3], [4, 5, 6, 7], [8, 0, 1, 2], [3, 4, 5, 6], [7, 8, 0, 1], [2, 3, 4, 5]] : tensor<15x4xi8>>
  %x = quant.dequantize %q, %s : (tensor<7x15xi8>, tensor<f32>) -> tensor<7x15xf32>
  %w = quant.dequantize %codes, %s : (tensor<15x4xi8>, tensor<f32>) -> tensor<15x4xf32>
  %y = nn.matmul %x, %w : (tensor<7x15xf32>, tensor<15x4xf32>) -> tensor<7x4xf32>
  func.return %y : tensor<7x4xf32>
}

// CHECK-LABEL: @one_row(
// CHECK: memref<4x4x4xi8, strided<[16, 1, 4]
// OFF-LABEL: @one_row(
func.func @one_row(%q: tensor<1x15xi8>) -> tensor<1x4xf32> {
  %s = nn.constant <0.5 : tensor<f32>>
  %codes = nn.constant <[[0, 1, 2, 3], [4, 5, 6, 7], [8, 0, 1, 2], [3, 4, 5, 6], [7, 8, 0, 1], [2, 3, 4, 5], [6, 7, 8, 0], [1, 2, 3, 4], [5, 6, 7, 8], [0, 1, 2, 3], [4, 5, 6, 7], [8, 0, 1, 2], [3, 4, 5, 6], [7, 8, 0, 1], [2, 3, 4, 5]] : tensor<15x4xi8>>
  %x = quant.dequantize %q, %s : (tensor<1x15xi8>, tensor<f32>) -> tensor<1x15xf32>
  %w = quant.dequantize %codes, %s : (tensor<15x4xi8>, tensor<f32>) -> tensor<15x4xf32>
  %y = nn.matmul %x, %w : (tensor<1x15xf32>, tensor<15x4xf32>) -> tensor<1x4xf32>
  func.return %y : tensor<1x4xf32>
}
