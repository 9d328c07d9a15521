// RUN: npuc-opt %s -p select-quantized-kernels | filecheck %s

// CHECK-LABEL: @integer_conv(
// CHECK: npu.conv {{.*}}, %zero route = "gemm" {{.*}} -> tensor<1x2x2x1xi32>
// CHECK: quant.rescale {{.*}} to = i8
// CHECK-NEXT: func.return
func.func @integer_conv(%q: tensor<1x2x2x2xui8>, %zero: tensor<ui8>) -> tensor<1x1x2x2xi8> {
  %s = nn.constant <0.5 : tensor<f32>>
  %codes = nn.constant <[[[[1]], [[2]]]] : tensor<1x2x1x1xi8>>
  %x = quant.dequantize %q, %s, %zero : (tensor<1x2x2x2xui8>, tensor<f32>, tensor<ui8>) -> tensor<1x2x2x2xf32>
  %w = quant.dequantize %codes, %s : (tensor<1x2x1x1xi8>, tensor<f32>) -> tensor<1x2x1x1xf32>
  %c = nn.conv %x, %w : (tensor<1x2x2x2xf32>, tensor<1x2x1x1xf32>) -> tensor<1x1x2x2xf32>
  %y = quant.quantize %c, %s output_dtype = i8 : (tensor<1x1x2x2xf32>, tensor<f32>) -> tensor<1x1x2x2xi8>
  func.return %y : tensor<1x1x2x2xi8>
}

// CHECK-LABEL: @integer_matmul(
// CHECK: npu.matmul %p, %q route = "gemm" {{.*}} -> tensor<2x4xi32>
// CHECK: quant.dequantize {{.*}} -> tensor<2x4xf32>
func.func @integer_matmul(%p: tensor<2x3xi8>, %q: tensor<3x4xi8>, %s: tensor<f32>, %t: tensor<4xf32>) -> tensor<2x4xf32> {
  %a = quant.dequantize %p, %s : (tensor<2x3xi8>, tensor<f32>) -> tensor<2x3xf32>
  %b = quant.dequantize %q, %t : (tensor<3x4xi8>, tensor<4xf32>) -> tensor<3x4xf32>
  %y = nn.matmul %a, %b : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32>
  func.return %y : tensor<2x4xf32>
}

// CHECK-LABEL: @float_fallback(
// CHECK: nn.matmul {{.*}} "it runs in float32: the activations are int16, not 8-bit integers"
func.func @float_fallback(%p: tensor<2x3xi16>, %s: tensor<f32>, %b: tensor<3x4xf32>) -> tensor<2x4xf32> {
  %a = quant.dequantize %p, %s : (tensor<2x3xi16>, tensor<f32>) -> tensor<2x3xf32>
  %y = nn.matmul %a, %b : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32>
  func.return %y : tensor<2x4xf32>
}

// CHECK-LABEL: @pools(
// CHECK: npu.reduce {{.*}} -> tensor<1x1x1x2xi32>
// CHECK: %[[MOVED:.*]] = nn.max_pool %q
// CHECK-NEXT: quant.dequantize %[[MOVED]]
func.func @pools(%q: tensor<1x2x2x2xi8>) -> (tensor<1x2x1x1xf32>, tensor<1x2x1x1xf32>) {
  %s = nn.constant <0.5 : tensor<f32>>
  %x = quant.dequantize %q, %s : (tensor<1x2x2x2xi8>, tensor<f32>) -> tensor<1x2x2x2xf32>
  %mean = nn.global_average_pool %x : (tensor<1x2x2x2xf32>) -> tensor<1x2x1x1xf32>
  %max = nn.max_pool %x kernel_shape = [2, 2] : (tensor<1x2x2x2xf32>) -> tensor<1x2x1x1xf32>
  func.return %mean, %max : tensor<1x2x1x1xf32>, tensor<1x2x1x1xf32>
}

// CHECK-LABEL: @negative_scale(
// CHECK: nn.max_pool %x
func.func @negative_scale(%q: tensor<1x2x2x2xi8>) -> tensor<1x2x1x1xf32> {
  %s = nn.constant <-0.5 : tensor<f32>>
  %x = quant.dequantize %q, %s : (tensor<1x2x2x2xi8>, tensor<f32>) -> tensor<1x2x2x2xf32>
  %y = nn.max_pool %x kernel_shape = [2, 2] : (tensor<1x2x2x2xf32>) -> tensor<1x2x1x1xf32>
  func.return %y : tensor<1x2x1x1xf32>
}

// CHECK-LABEL: @concat(
// CHECK-NEXT: quant.quantize %a
// CHECK-NEXT: quant.quantize %b
// CHECK-NEXT: nn.concat {{.*}} -> tensor<5xui8>
func.func @concat(%a: tensor<2xf32>, %b: tensor<3xf32>, %s: tensor<f32>) -> tensor<5xui8> {
  %c = nn.concat %a, %b axis = 0 : (tensor<2xf32>, tensor<3xf32>) -> tensor<5xf32>
  %y = quant.quantize %c, %s : (tensor<5xf32>, tensor<f32>) -> tensor<5xui8>
  func.return %y : tensor<5xui8>
}

// CHECK-LABEL: @table(
// CHECK-NEXT: quant.table %q entries = {{.*}} : tensor<256xui8>>
// CHECK-NEXT: func.return
func.func @table(%q: tensor<4xi8>) -> tensor<4xui8> {
  %s = nn.constant <0.5 : tensor<f32>>
  %x = quant.dequantize %q, %s : (tensor<4xi8>, tensor<f32>) -> tensor<4xf32>
  %e = nn.exp %x : (tensor<4xf32>) -> tensor<4xf32>
  %y = quant.quantize %e, %s : (tensor<4xf32>, tensor<f32>) -> tensor<4xui8>
  func.return %y : tensor<4xui8>
}

// CHECK-LABEL: @shared_dequantize(
// CHECK-COUNT-2: quant.dequantize %q
func.func @shared_dequantize(%q: tensor<4xi8>, %s: tensor<f32>) -> (tensor<4xf32>, tensor<4xf32>) {
  %x = quant.dequantize %q, %s : (tensor<4xi8>, tensor<f32>) -> tensor<4xf32>
  %a = nn.exp %x : (tensor<4xf32>) -> tensor<4xf32>
  %b = nn.relu %x : (tensor<4xf32>) -> tensor<4xf32>
  func.return %a, %b : tensor<4xf32>, tensor<4xf32>
}

// CHECK-LABEL: @shifted_input(
// CHECK: npu.conv {{.*}}xi32>
// CHECK: 0.375{{.*}} : tensor<1x1x1x1xf32>
// CHECK-NEXT: nn.add
func.func @shifted_input(%q: tensor<1x2x2x2xi8>) -> tensor<1x1x2x2xf32> {
  %s = nn.constant <0.5 : tensor<f32>>
  %x = quant.dequantize %q, %s : (tensor<1x2x2x2xi8>, tensor<f32>) -> tensor<1x2x2x2xf32>
  %codes = nn.constant <[[[[1]], [[2]]]] : tensor<1x2x1x1xi8>>
  %w = quant.dequantize %codes, %s : (tensor<1x2x1x1xi8>, tensor<f32>) -> tensor<1x2x1x1xf32>
  %c = nn.constant <0.25 : tensor<f32>>
  %a = nn.add %x, %c : (tensor<1x2x2x2xf32>, tensor<f32>) -> tensor<1x2x2x2xf32>
  %y = nn.conv %a, %w : (tensor<1x2x2x2xf32>, tensor<1x2x1x1xf32>) -> tensor<1x1x2x2xf32>
  func.return %y : tensor<1x1x2x2xf32>
}

// CHECK-LABEL: @shifted_by_column(
// CHECK: nn.add %x, %c
func.func @shifted_by_column(%q: tensor<1x2x2x2xi8>) -> tensor<1x1x2x2xf32> {
  %s = nn.constant <0.5 : tensor<f32>>
  %x = quant.dequantize %q, %s : (tensor<1x2x2x2xi8>, tensor<f32>) -> tensor<1x2x2x2xf32>
  %codes = nn.constant <[[[[1]], [[2]]]] : tensor<1x2x1x1xi8>>
  %w = quant.dequantize %codes, %s : (tensor<1x2x1x1xi8>, tensor<f32>) -> tensor<1x2x1x1xf32>
  %c = nn.constant <[0.25, 1.0] : tensor<2xf32>>
  %a = nn.add %x, %c : (tensor<1x2x2x2xf32>, tensor<2xf32>) -> tensor<1x2x2x2xf32>
  %y = nn.conv %a, %w : (tensor<1x2x2x2xf32>, tensor<1x2x1x1xf32>) -> tensor<1x1x2x2xf32>
  func.return %y : tensor<1x1x2x2xf32>
}

// CHECK-LABEL: @scale_within_a_sum(
// CHECK: nn.conv {{.*}} "it runs in float32: the scale of the weights varies within a sum"
func.func @scale_within_a_sum(%q: tensor<1x2x2x2xi8>) -> tensor<1x1x2x1xf32> {
  %s = nn.constant <0.5 : tensor<f32>>
  %x = quant.dequantize %q, %s : (tensor<1x2x2x2xi8>, tensor<f32>) -> tensor<1x2x2x2xf32>
  %codes = nn.constant <[[[[1, 2]], [[2, 3]]]] : tensor<1x2x1x2xi8>>
  %t = nn.constant <[1.0, 2.0] : tensor<2xf32>>
  %w = quant.dequantize %codes, %t : (tensor<1x2x1x2xi8>, tensor<2xf32>) -> tensor<1x2x1x2xf32>
  %y = nn.conv %x, %w : (tensor<1x2x2x2xf32>, tensor<1x2x1x2xf32>) -> tensor<1x1x2x1xf32>
  func.return %y : tensor<1x1x2x1xf32>
}

// CHECK-LABEL: @float_product(
// CHECK: nn.matmul %a, %b :
func.func @float_product(%a: tensor<2x3xf32>, %b: tensor<3x4xf32>) -> tensor<2x4xf32> {
  %y = nn.matmul %a, %b : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32>
  func.return %y : tensor<2x4xf32>
}

// CHECK-LABEL: @pool_of_wide_codes(
// CHECK: nn.global_average_pool %x
func.func @pool_of_wide_codes(%q: tensor<1x2x2x2xi16>) -> tensor<1x2x1x1xf32> {
  %s = nn.constant <0.5 : tensor<f32>>
  %x = quant.dequantize %q, %s : (tensor<1x2x2x2xi16>, tensor<f32>) -> tensor<1x2x2x2xf32>
  %y = nn.global_average_pool %x : (tensor<1x2x2x2xf32>) -> tensor<1x2x1x1xf32>
  func.return %y : tensor<1x2x1x1xf32>
}

// CHECK-LABEL: @mean(
// CHECK: npu.reduce %q
// CHECK: quant.dequantize {{.*}} (tensor<1xi32>
func.func @mean(%q: tensor<4xi8>) -> tensor<1xf32> {
  %s = nn.constant <0.5 : tensor<f32>>
  %x = quant.dequantize %q, %s : (tensor<4xi8>, tensor<f32>) -> tensor<4xf32>
  %y = nn.reduce_mean %x : (tensor<4xf32>) -> tensor<1xf32>
  func.return %y : tensor<1xf32>
}

// CHECK-LABEL: @mean_across_scales(
// CHECK: nn.reduce_mean %x
func.func @mean_across_scales(%q: tensor<2xi8>, %s: tensor<2xf32>) -> tensor<1xf32> {
  %x = quant.dequantize %q, %s axis = 0 : (tensor<2xi8>, tensor<2xf32>) -> tensor<2xf32>
  %y = nn.reduce_mean %x : (tensor<2xf32>) -> tensor<1xf32>
  func.return %y : tensor<1xf32>
}

// CHECK-LABEL: @concat_across_scales(
// CHECK: nn.concat %a, %a
func.func @concat_across_scales(%a: tensor<2xf32>, %s: tensor<4xf32>) -> tensor<4xui8> {
  %c = nn.concat %a, %a axis = 0 : (tensor<2xf32>, tensor<2xf32>) -> tensor<4xf32>
  %y = quant.quantize %c, %s axis = 0 : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xui8>
  func.return %y : tensor<4xui8>
}

// CHECK-LABEL: @cheaper_than_a_table(
// CHECK: nn.relu
func.func @cheaper_than_a_table(%q: tensor<2xi8>) -> tensor<2xi8> {
  %s = nn.constant <0.5 : tensor<f32>>
  %x = quant.dequantize %q, %s : (tensor<2xi8>, tensor<f32>) -> tensor<2xf32>
  %r = nn.relu %x : (tensor<2xf32>) -> tensor<2xf32>
  %y = quant.quantize %r, %s output_dtype = i8 : (tensor<2xf32>, tensor<f32>) -> tensor<2xi8>
  func.return %y : tensor<2xi8>
}

// CHECK-LABEL: @private_dequantize(
// CHECK-NEXT: quant.dequantize %q
// CHECK-NEXT: nn.mul %x, %x
func.func @private_dequantize(%q: tensor<2xi8>, %s: tensor<f32>) -> tensor<2xf32> {
  %x = quant.dequantize %q, %s : (tensor<2xi8>, tensor<f32>) -> tensor<2xf32>
  %y = nn.mul %x, %x : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  func.return %y : tensor<2xf32>
}

// The transpose is traced, not run, and the zero point passes through unconverted.
// CHECK-LABEL: @compressed_linear(
// CHECK-NEXT: npu.compressed_matmul %a, %q, %s, %zero {{.*}} bits = 8 group_size = 4 codes_order = "NK" scale_order = "NG" zero_point_order = "NG"
func.func @compressed_linear(%a: tensor<1x7xf32>, %q: tensor<2x7xui8>, %s: tensor<2x2xf32>, %zero: tensor<2x2xui8>) -> tensor<1x2xf32> {
  %w = quant.dequantize %q, %s, %zero block_size = 4 : (tensor<2x7xui8>, tensor<2x2xf32>, tensor<2x2xui8>) -> tensor<2x7xf32>
  %b = nn.transpose %w perm = [1, 0] : (tensor<2x7xf32>) -> tensor<7x2xf32>
  %y = nn.matmul %a, %b : (tensor<1x7xf32>, tensor<7x2xf32>) -> tensor<1x2xf32>
  func.return %y : tensor<1x2xf32>
}

// Activations are rounded only where the model allows it.
// CHECK-LABEL: @rounded_activations(
// CHECK: npu.compressed_matmul {{.*}} packed = true activation_block = 16 :
// CHECK: npu.compressed_matmul {{.*}} packed = true :
func.func @rounded_activations(%a: tensor<32x1xf32>, %s: tensor<2x2xf32>) -> (tensor<1x2xf32>, tensor<1x2xf32>) {
  %bytes = nn.constant <[[1, 2, 3, 4, 5, 6, 7, 8], [8, 7, 6, 5, 4, 3, 2, 1]] : tensor<2x8xui8>>
  %q = quant.unpack %bytes bits = 2 count = 32 accuracy_level = 4 : (tensor<2x8xui8>) -> tensor<2x32xui8>
  %w = quant.dequantize %q, %s block_size = 16 : (tensor<2x32xui8>, tensor<2x2xf32>) -> tensor<2x32xf32>
  %y = nn.gemm %a, %w transA = true transB = true : (tensor<32x1xf32>, tensor<2x32xf32>) -> tensor<1x2xf32>
  %strict = quant.unpack %bytes bits = 2 count = 32 accuracy_level = 1 : (tensor<2x8xui8>) -> tensor<2x32xui8>
  %v = quant.dequantize %strict, %s block_size = 16 : (tensor<2x32xui8>, tensor<2x2xf32>) -> tensor<2x32xf32>
  %z = nn.gemm %a, %v transA = true transB = true : (tensor<32x1xf32>, tensor<2x32xf32>) -> tensor<1x2xf32>
  func.return %y, %z : tensor<1x2xf32>, tensor<1x2xf32>
}

// CHECK-LABEL: @rounded_for_bytes(
// CHECK: npu.compressed_matmul {{.*}} bits = 8 {{.*}} activation_block = 64 :
func.func @rounded_for_bytes(%a: tensor<3x4xf32>, %s: tensor<2xf32>) -> tensor<3x2xf32> {
  %bytes = nn.constant <[[1, 2, 3, 255], [8, 7, 6, 0]] : tensor<2x4xui8>>
  %q = quant.unpack %bytes bits = 8 count = 4 accuracy_level = 4 : (tensor<2x4xui8>) -> tensor<2x4xui8>
  %w = quant.dequantize %q, %s axis = 0 : (tensor<2x4xui8>, tensor<2xf32>) -> tensor<2x4xf32>
  %y = nn.gemm %a, %w transB = true : (tensor<3x4xf32>, tensor<2x4xf32>) -> tensor<3x2xf32>
  func.return %y : tensor<3x2xf32>
}

// CHECK-LABEL: @compressed_conv(
// CHECK: npu.compressed_matmul {{.*}} codes_order = "NK" scale_order = "N"
func.func @compressed_conv(%x: tensor<1x4x2x2xf32>, %q: tensor<3x4x1x1xi8>, %s: tensor<3xf32>) -> tensor<1x3x2x2xf32> {
  %w = quant.dequantize %q, %s axis = 0 : (tensor<3x4x1x1xi8>, tensor<3xf32>) -> tensor<3x4x1x1xf32>
  %y = nn.conv %x, %w : (tensor<1x4x2x2xf32>, tensor<3x4x1x1xf32>) -> tensor<1x3x2x2xf32>
  func.return %y : tensor<1x3x2x2xf32>
}

// CHECK-LABEL: @unknown_shape(
// CHECK: nn.matmul %a, %w
func.func @unknown_shape(%a: tensor<1x7xf32>, %q: tensor<7x?xi8>, %s: tensor<f32>) -> tensor<1x?xf32> {
  %w = quant.dequantize %q, %s : (tensor<7x?xi8>, tensor<f32>) -> tensor<7x?xf32>
  %y = nn.matmul %a, %w : (tensor<1x7xf32>, tensor<7x?xf32>) -> tensor<1x?xf32>
  func.return %y : tensor<1x?xf32>
}
