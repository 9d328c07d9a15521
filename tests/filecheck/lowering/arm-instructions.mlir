// RUN: npuc-opt %s -p "lower{target=cpu-arm vector_bytes=16 registers=32 dot_run=8}" -t "asm{cpu=neoverse-v1}" | filecheck %s --check-prefix=NEW
// RUN: npuc-opt %s -p "lower{target=cpu-arm vector_bytes=16 registers=32 dot_run=4}" -t "asm{cpu=neoverse-n1}" | filecheck %s --check-prefix=OLD

// The first product has an integer kernel. The second has a scale that varies within a sum.
// NEW: smmla v
// NEW: fmlal v
// OLD: sdot v
// OLD-NOT: fmlal
// OLD: fmla v
func.func @main(%q: tensor<6x16xi8>) -> tensor<6x4xf32> {
  %s = nn.constant <0.5 : tensor<f32>>
  %zero = nn.constant <0 : tensor<i8>>
  %first = nn.constant <[[0, 1, 2, 3], [1, 1, 2, 3], [2, 1, 2, 3], [3, 1, 2, 3], [4, 1, 2, 3], [5, 1, 2, 3], [6, 1, 2, 3], [7, 1, 2, 3], [8, 1, 2, 3], [1, 2, 3, 0], [1, 2, 3, 1], [1, 2, 3, 2], [1, 2, 3, 3], [1, 2, 3, 4], [1, 2, 3, 5], [1, 2, 3, 6]] : tensor<16x4xi8>>
  %second = nn.constant <[[1, 2, 3, 4], [5, 6, 7, 8], [4, 3, 2, 1], [8, 7, 6, 5]] : tensor<4x4xi8>>
  %scales = nn.constant <[0.5, 0.25, 1.0, 2.0] : tensor<4xf32>>
  %x = quant.dequantize %q, %s : (tensor<6x16xi8>, tensor<f32>) -> tensor<6x16xf32>
  %w = quant.dequantize %first, %s : (tensor<16x4xi8>, tensor<f32>) -> tensor<16x4xf32>
  %sums = nn.matmul %x, %w : (tensor<6x16xf32>, tensor<16x4xf32>) -> tensor<6x4xf32>
  %codes = quant.quantize %sums, %s, %zero : (tensor<6x4xf32>, tensor<f32>, tensor<i8>) -> tensor<6x4xi8>
  %h = quant.dequantize %codes, %s : (tensor<6x4xi8>, tensor<f32>) -> tensor<6x4xf32>
  %v = quant.dequantize %second, %scales axis = 0 : (tensor<4x4xi8>, tensor<4xf32>) -> tensor<4x4xf32>
  %y = nn.matmul %h, %v : (tensor<6x4xf32>, tensor<4x4xf32>) -> tensor<6x4xf32>
  func.return %y : tensor<6x4xf32>
}
