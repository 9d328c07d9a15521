// RUN: npuc-opt %s -p 'select-quantized-kernels{target=npu}' | filecheck %s

// The rules for targets without floats. The last case under each is a near miss.

// quant-requantize, quant-fixed-point-multiplier

// CHECK-LABEL: @rescale(
// CHECK: quant.fixed_rescale %q
func.func @rescale(%q: tensor<2xi32>) -> tensor<2xi8> {
  %s = nn.constant <0.5 : tensor<f32>>
  %x = quant.dequantize %q, %s : (tensor<2xi32>, tensor<f32>) -> tensor<2xf32>
  %t = nn.constant <4.0 : tensor<f32>>
  %y = quant.quantize %x, %t output_dtype = i8 : (tensor<2xf32>, tensor<f32>) -> tensor<2xi8>
  func.return %y : tensor<2xi8>
}

// CHECK-LABEL: @rescale_that_could_overflow(
// CHECK: nn.max %q
// CHECK: nn.min
// CHECK: quant.fixed_rescale
func.func @rescale_that_could_overflow(%q: tensor<2xi32>) -> tensor<2xi8> {
  %s = nn.constant <0.5 : tensor<f32>>
  %x = quant.dequantize %q, %s : (tensor<2xi32>, tensor<f32>) -> tensor<2xf32>
  %t = nn.constant <0.125 : tensor<f32>>
  %y = quant.quantize %x, %t output_dtype = i8 : (tensor<2xf32>, tensor<f32>) -> tensor<2xi8>
  func.return %y : tensor<2xi8>
}

// CHECK-LABEL: @negative_multiplier(
// CHECK: quant.rescale %q
func.func @negative_multiplier(%q: tensor<2xi32>) -> tensor<2xi8> {
  %s = nn.constant <0.5 : tensor<f32>>
  %x = quant.dequantize %q, %s : (tensor<2xi32>, tensor<f32>) -> tensor<2xf32>
  %t = nn.constant <-4.0 : tensor<f32>>
  %y = quant.quantize %x, %t output_dtype = i8 : (tensor<2xf32>, tensor<f32>) -> tensor<2xi8>
  func.return %y : tensor<2xi8>
}

// CHECK-LABEL: @unknown_scale(
// CHECK: quant.quantize %x, %t
func.func @unknown_scale(%q: tensor<2xi32>, %t: tensor<f32>) -> tensor<2xi8> {
  %s = nn.constant <0.5 : tensor<f32>>
  %x = quant.dequantize %q, %s : (tensor<2xi32>, tensor<f32>) -> tensor<2xf32>
  %y = quant.quantize %x, %t output_dtype = i8 : (tensor<2xf32>, tensor<f32>) -> tensor<2xi8>
  func.return %y : tensor<2xi8>
}

// quant-bias-int32

// CHECK-LABEL: @bias(
// CHECK: [2, -4] : tensor<2xi32>
// CHECK-NEXT: nn.add %q
func.func @bias(%q: tensor<2xi32>) -> tensor<2xf32> {
  %s = nn.constant <0.5 : tensor<f32>>
  %x = quant.dequantize %q, %s : (tensor<2xi32>, tensor<f32>) -> tensor<2xf32>
  %c = nn.constant <[1.0, -2.0] : tensor<2xf32>>
  %y = nn.add %x, %c : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  func.return %y : tensor<2xf32>
}

// The channel with a huge bias gets a coarser scale: 536870912 * 3.7252903 is 2e9.
// CHECK-LABEL: @huge_bias(
// CHECK: quant.fixed_rescale %q
// CHECK-NEXT: [2, 536870912] : tensor<2xi32>
// CHECK-NEXT: nn.add
// CHECK-NEXT: [0.5, 3.7252903] : tensor<2xf32>
func.func @huge_bias(%q: tensor<2xi32>) -> tensor<2xf32> {
  %s = nn.constant <0.5 : tensor<f32>>
  %x = quant.dequantize %q, %s : (tensor<2xi32>, tensor<f32>) -> tensor<2xf32>
  %c = nn.constant <[1.0, 2.0e9] : tensor<2xf32>>
  %y = nn.add %x, %c : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  func.return %y : tensor<2xf32>
}

// quant-channel-scale

// CHECK-LABEL: @factors(
// CHECK: [1, -1] : tensor<2xi32>
// CHECK-NEXT: nn.mul %q
// CHECK-NEXT: [1.5, 1.0] : tensor<2xf32>
func.func @factors(%q: tensor<2xi32>) -> tensor<2xf32> {
  %s = nn.constant <0.5 : tensor<f32>>
  %x = quant.dequantize %q, %s : (tensor<2xi32>, tensor<f32>) -> tensor<2xf32>
  %c = nn.constant <[3.0, -2.0] : tensor<2xf32>>
  %y = nn.mul %x, %c : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  func.return %y : tensor<2xf32>
}

// CHECK-LABEL: @factors_on_two_axes(
// CHECK: nn.mul %x, %c
func.func @factors_on_two_axes(%q: tensor<2x2xi32>) -> tensor<2x2xf32> {
  %s = nn.constant <0.5 : tensor<f32>>
  %x = quant.dequantize %q, %s : (tensor<2x2xi32>, tensor<f32>) -> tensor<2x2xf32>
  %c = nn.constant <[[1.0, 2.0], [3.0, 4.0]] : tensor<2x2xf32>>
  %y = nn.mul %x, %c : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  func.return %y : tensor<2x2xf32>
}

// quant-integer-clamp

// CHECK-LABEL: @clamp(
// CHECK: quant.quantize %x
// CHECK: nn.clip {{.*}} -> tensor<2xi8>
func.func @clamp(%x: tensor<2xf32>) -> tensor<2xi8> {
  %s = nn.constant <0.5 : tensor<f32>>
  %r = nn.relu %x : (tensor<2xf32>) -> tensor<2xf32>
  %y = quant.quantize %r, %s output_dtype = i8 : (tensor<2xf32>, tensor<f32>) -> tensor<2xi8>
  func.return %y : tensor<2xi8>
}

// CHECK-LABEL: @reversed_clamp(
// CHECK: nn.relu %x
func.func @reversed_clamp(%x: tensor<2xf32>) -> tensor<2xi8> {
  %s = nn.constant <-0.5 : tensor<f32>>
  %r = nn.relu %x : (tensor<2xf32>) -> tensor<2xf32>
  %y = quant.quantize %r, %s output_dtype = i8 : (tensor<2xf32>, tensor<f32>) -> tensor<2xi8>
  func.return %y : tensor<2xi8>
}

// quant-integer-elementwise

// CHECK-LABEL: @sum(
// CHECK: nn.add {{.*}} -> tensor<2xi32>
// CHECK-NOT: f32
func.func @sum(%q: tensor<2xi8>, %p: tensor<2xi8>) -> tensor<2xi8> {
  %s = nn.constant <0.5 : tensor<f32>>
  %x = quant.dequantize %q, %s : (tensor<2xi8>, tensor<f32>) -> tensor<2xf32>
  %z = quant.dequantize %p, %s : (tensor<2xi8>, tensor<f32>) -> tensor<2xf32>
  %a = nn.add %x, %z : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %y = quant.quantize %a, %s output_dtype = i8 : (tensor<2xf32>, tensor<f32>) -> tensor<2xi8>
  func.return %y : tensor<2xi8>
}

// CHECK-LABEL: @activated_sum(
// CHECK: nn.add {{.*}} -> tensor<2xi32>
// CHECK-NOT: f32
// CHECK: quant.table
func.func @activated_sum(%q: tensor<2xi8>, %p: tensor<2xi8>) -> tensor<2xi8> {
  %s = nn.constant <0.5 : tensor<f32>>
  %x = quant.dequantize %q, %s : (tensor<2xi8>, tensor<f32>) -> tensor<2xf32>
  %z = quant.dequantize %p, %s : (tensor<2xi8>, tensor<f32>) -> tensor<2xf32>
  %a = nn.add %x, %z : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %t = nn.tanh %a : (tensor<2xf32>) -> tensor<2xf32>
  %y = quant.quantize %t, %s output_dtype = i8 : (tensor<2xf32>, tensor<f32>) -> tensor<2xi8>
  func.return %y : tensor<2xi8>
}

// CHECK-LABEL: @constant_factor(
// CHECK: nn.mul {{.*}} -> tensor<2xi32>
// CHECK-NOT: f32
func.func @constant_factor(%q: tensor<2xi8>) -> tensor<2xi8> {
  %s = nn.constant <0.5 : tensor<f32>>
  %x = quant.dequantize %q, %s : (tensor<2xi8>, tensor<f32>) -> tensor<2xf32>
  %c = nn.constant <[3.0, -2.0] : tensor<2xf32>>
  %a = nn.mul %x, %c : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %y = quant.quantize %a, %s output_dtype = i8 : (tensor<2xf32>, tensor<f32>) -> tensor<2xi8>
  func.return %y : tensor<2xi8>
}

// CHECK-LABEL: @wide_addend(
// CHECK: nn.add {{.*}} -> tensor<2xi32>
func.func @wide_addend(%q: tensor<2xi8>, %p: tensor<2xi16>) -> tensor<2xi8> {
  %s = nn.constant <0.5 : tensor<f32>>
  %x = quant.dequantize %q, %s : (tensor<2xi8>, tensor<f32>) -> tensor<2xf32>
  %z = quant.dequantize %p, %s : (tensor<2xi16>, tensor<f32>) -> tensor<2xf32>
  %a = nn.add %x, %z : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %y = quant.quantize %a, %s output_dtype = i8 : (tensor<2xf32>, tensor<f32>) -> tensor<2xi8>
  func.return %y : tensor<2xi8>
}

// quant-integer-prelu

// CHECK-LABEL: @prelu(
// CHECK: nn.max
// CHECK: nn.min
// CHECK-NOT: f32
func.func @prelu(%q: tensor<2xi8>) -> tensor<2xi8> {
  %s = nn.constant <0.5 : tensor<f32>>
  %x = quant.dequantize %q, %s : (tensor<2xi8>, tensor<f32>) -> tensor<2xf32>
  %c = nn.constant <[0.25, -0.5] : tensor<2xf32>>
  %a = nn.prelu %x, %c : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %y = quant.quantize %a, %s output_dtype = i8 : (tensor<2xf32>, tensor<f32>) -> tensor<2xi8>
  func.return %y : tensor<2xi8>
}

// CHECK-LABEL: @steep_prelu(
// CHECK: nn.prelu
func.func @steep_prelu(%q: tensor<2xi8>) -> tensor<2xi8> {
  %s = nn.constant <0.5 : tensor<f32>>
  %x = quant.dequantize %q, %s : (tensor<2xi8>, tensor<f32>) -> tensor<2xf32>
  %c = nn.constant <[0.25, 200.0] : tensor<2xf32>>
  %a = nn.prelu %x, %c : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %y = quant.quantize %a, %s output_dtype = i8 : (tensor<2xf32>, tensor<f32>) -> tensor<2xi8>
  func.return %y : tensor<2xi8>
}

// quant-activation-range

// CHECK-LABEL: @one_table(
// CHECK: quant.table
// CHECK-NEXT: func.return
func.func @one_table(%q: tensor<2xi32>) -> tensor<2xi8> {
  %s = nn.constant <0.5 : tensor<f32>>
  %x = quant.dequantize %q, %s : (tensor<2xi32>, tensor<f32>) -> tensor<2xf32>
  %t = nn.constant <0.0078125 : tensor<f32>>
  %a = nn.sigmoid %x : (tensor<2xf32>) -> tensor<2xf32>
  %y = quant.quantize %a, %t output_dtype = i8 : (tensor<2xf32>, tensor<f32>) -> tensor<2xi8>
  func.return %y : tensor<2xi8>
}

// CHECK-LABEL: @long_tails(
// CHECK-COUNT-2: quant.table
// CHECK: nn.add
// CHECK-NOT: f32
func.func @long_tails(%q: tensor<2xi32>) -> tensor<2xi8> {
  %s = nn.constant <0.5 : tensor<f32>>
  %x = quant.dequantize %q, %s : (tensor<2xi32>, tensor<f32>) -> tensor<2xf32>
  %t = nn.constant <0.0078125 : tensor<f32>>
  %a = nn.softsign %x : (tensor<2xf32>) -> tensor<2xf32>
  %y = quant.quantize %a, %t output_dtype = i8 : (tensor<2xf32>, tensor<f32>) -> tensor<2xi8>
  func.return %y : tensor<2xi8>
}

// CHECK-LABEL: @periodic(
// CHECK: nn.sin
func.func @periodic(%q: tensor<2xi32>) -> tensor<2xi8> {
  %s = nn.constant <0.5 : tensor<f32>>
  %x = quant.dequantize %q, %s : (tensor<2xi32>, tensor<f32>) -> tensor<2xf32>
  %t = nn.constant <0.0078125 : tensor<f32>>
  %a = nn.sin %x : (tensor<2xf32>) -> tensor<2xf32>
  %y = quant.quantize %a, %t output_dtype = i8 : (tensor<2xf32>, tensor<f32>) -> tensor<2xi8>
  func.return %y : tensor<2xi8>
}

// quant-integer-resize

// CHECK-LABEL: @bilinear(
// CHECK: nn.gather %q
// CHECK: quant.dequantize {{.*}} (tensor<1x2x4x4xi32>
func.func @bilinear(%q: tensor<1x2x2x2xi8>) -> tensor<1x2x4x4xf32> {
  %s = nn.constant <0.5 : tensor<f32>>
  %x = quant.dequantize %q, %s : (tensor<1x2x2x2xi8>, tensor<f32>) -> tensor<1x2x2x2xf32>
  %f = nn.constant <[1.0, 1.0, 2.0, 2.0] : tensor<4xf32>>
  %y = nn.resize %x, _, %f mode = "linear" : (tensor<1x2x2x2xf32>, tensor<4xf32>) -> tensor<1x2x4x4xf32>
  func.return %y : tensor<1x2x4x4xf32>
}

// CHECK-LABEL: @trilinear(
// CHECK: nn.resize %x
func.func @trilinear(%q: tensor<1x2x2x2xi8>) -> tensor<1x4x4x4xf32> {
  %s = nn.constant <0.5 : tensor<f32>>
  %x = quant.dequantize %q, %s : (tensor<1x2x2x2xi8>, tensor<f32>) -> tensor<1x2x2x2xf32>
  %f = nn.constant <[1.0, 2.0, 2.0, 2.0] : tensor<4xf32>>
  %y = nn.resize %x, _, %f mode = "linear" : (tensor<1x2x2x2xf32>, tensor<4xf32>) -> tensor<1x4x4x4xf32>
  func.return %y : tensor<1x4x4x4xf32>
}

// quant-split-groups

// CHECK-LABEL: @groups(
// CHECK: nn.split %q
// CHECK-COUNT-2: npu.conv
// CHECK: nn.concat
func.func @groups(%q: tensor<1x4x2x2xi8>) -> tensor<1x2x2x2xf32> {
  %s = nn.constant <0.5 : tensor<f32>>
  %x = quant.dequantize %q, %s : (tensor<1x4x2x2xi8>, tensor<f32>) -> tensor<1x4x2x2xf32>
  %codes = nn.constant <[[[[1]], [[2]]], [[[3]], [[4]]]] : tensor<2x2x1x1xi8>>
  %t = nn.constant <[1.0, 2.0] : tensor<2xf32>>
  %w = quant.dequantize %codes, %t axis = 0 : (tensor<2x2x1x1xi8>, tensor<2xf32>) -> tensor<2x2x1x1xf32>
  %y = nn.conv %x, %w group = 2 : (tensor<1x4x2x2xf32>, tensor<2x2x1x1xf32>) -> tensor<1x2x2x2xf32>
  func.return %y : tensor<1x2x2x2xf32>
}

// CHECK-LABEL: @groups_scaled_by_input(
// CHECK: nn.conv {{.*}} group = 2
func.func @groups_scaled_by_input(%q: tensor<1x4x2x2xi8>) -> tensor<1x2x2x2xf32> {
  %s = nn.constant <0.5 : tensor<f32>>
  %x = quant.dequantize %q, %s : (tensor<1x4x2x2xi8>, tensor<f32>) -> tensor<1x4x2x2xf32>
  %codes = nn.constant <[[[[1]], [[2]]], [[[3]], [[4]]]] : tensor<2x2x1x1xi8>>
  %t = nn.constant <[1.0, 2.0] : tensor<2xf32>>
  %w = quant.dequantize %codes, %t axis = 1 : (tensor<2x2x1x1xi8>, tensor<2xf32>) -> tensor<2x2x1x1xf32>
  %y = nn.conv %x, %w group = 2 : (tensor<1x4x2x2xf32>, tensor<2x2x1x1xf32>) -> tensor<1x2x2x2xf32>
  func.return %y : tensor<1x2x2x2xf32>
}

// quant-convtranspose-to-conv

// CHECK-LABEL: @transposed(
// CHECK: nn.pad {{.*}}xi8>
// CHECK: npu.conv 
func.func @transposed(%q: tensor<1x2x2x2xi8>) -> tensor<1x2x3x3xf32> {
  %s = nn.constant <0.5 : tensor<f32>>
  %x = quant.dequantize %q, %s : (tensor<1x2x2x2xi8>, tensor<f32>) -> tensor<1x2x2x2xf32>
  %codes = nn.constant <[[[[1]], [[2]]], [[[3]], [[4]]]] : tensor<2x2x1x1xi8>>
  %t = nn.constant <[1.0, 2.0] : tensor<2xf32>>
  %w = quant.dequantize %codes, %t axis = 1 : (tensor<2x2x1x1xi8>, tensor<2xf32>) -> tensor<2x2x1x1xf32>
  %y = nn.conv_transpose %x, %w strides = [2, 2] : (tensor<1x2x2x2xf32>, tensor<2x2x1x1xf32>) -> tensor<1x2x3x3xf32>
  func.return %y : tensor<1x2x3x3xf32>
}

// CHECK-LABEL: @transposed_scaled_by_input(
// CHECK: nn.conv_transpose
func.func @transposed_scaled_by_input(%q: tensor<1x2x2x2xi8>) -> tensor<1x2x3x3xf32> {
  %s = nn.constant <0.5 : tensor<f32>>
  %x = quant.dequantize %q, %s : (tensor<1x2x2x2xi8>, tensor<f32>) -> tensor<1x2x2x2xf32>
  %codes = nn.constant <[[[[1]], [[2]]], [[[3]], [[4]]]] : tensor<2x2x1x1xi8>>
  %t = nn.constant <[1.0, 2.0] : tensor<2xf32>>
  %w = quant.dequantize %codes, %t axis = 0 : (tensor<2x2x1x1xi8>, tensor<2xf32>) -> tensor<2x2x1x1xf32>
  %y = nn.conv_transpose %x, %w strides = [2, 2] : (tensor<1x2x2x2xf32>, tensor<2x2x1x1xf32>) -> tensor<1x2x3x3xf32>
  func.return %y : tensor<1x2x3x3xf32>
}

// quant-move-codes

// CHECK-LABEL: @sliced(
// CHECK: quant.quantize %x
// CHECK-NEXT: nn.slice {{.*}} -> tensor<2xi8>
func.func @sliced(%x: tensor<4xf32>) -> tensor<2xi8> {
  %s = nn.constant <0.5 : tensor<f32>>
  %from = nn.constant <[1] : tensor<1xi64>>
  %to = nn.constant <[3] : tensor<1xi64>>
  %a = nn.slice %x, %from, %to : (tensor<4xf32>, tensor<1xi64>, tensor<1xi64>) -> tensor<2xf32>
  %y = quant.quantize %a, %s output_dtype = i8 : (tensor<2xf32>, tensor<f32>) -> tensor<2xi8>
  func.return %y : tensor<2xi8>
}

// CHECK-LABEL: @sliced_beside_another(
// CHECK: nn.slice %x
func.func @sliced_beside_another(%x: tensor<4xf32>, %z: tensor<2xf32>) -> tensor<2xi8> {
  %s = nn.constant <0.5 : tensor<f32>>
  %from = nn.constant <[1] : tensor<1xi64>>
  %to = nn.constant <[3] : tensor<1xi64>>
  %a = nn.slice %x, %from, %to : (tensor<4xf32>, tensor<1xi64>, tensor<1xi64>) -> tensor<2xf32>
  %b = nn.add %a, %z : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %y = quant.quantize %b, %s output_dtype = i8 : (tensor<2xf32>, tensor<f32>) -> tensor<2xi8>
  func.return %y : tensor<2xi8>
}

// quant-integer-softmax

// CHECK-LABEL: @softmax(
// CHECK-NOT: f32
// CHECK: quant.table
// CHECK-NOT: f32
func.func @softmax(%q: tensor<4xi8>) -> tensor<4xi8> {
  %s = nn.constant <0.5 : tensor<f32>>
  %x = quant.dequantize %q, %s : (tensor<4xi8>, tensor<f32>) -> tensor<4xf32>
  %m = nn.reduce_max %x : (tensor<4xf32>) -> tensor<1xf32>
  %d = nn.sub %x, %m : (tensor<4xf32>, tensor<1xf32>) -> tensor<4xf32>
  %e = nn.exp %d : (tensor<4xf32>) -> tensor<4xf32>
  %t = nn.reduce_sum %e : (tensor<4xf32>) -> tensor<1xf32>
  %p = nn.div %e, %t : (tensor<4xf32>, tensor<1xf32>) -> tensor<4xf32>
  %y = quant.quantize %p, %s output_dtype = i8 : (tensor<4xf32>, tensor<f32>) -> tensor<4xi8>
  func.return %y : tensor<4xi8>
}

// CHECK-LABEL: @long_softmax(
// CHECK: nn.exp
func.func @long_softmax(%q: tensor<4097xi8>) -> tensor<4097xi8> {
  %s = nn.constant <0.5 : tensor<f32>>
  %x = quant.dequantize %q, %s : (tensor<4097xi8>, tensor<f32>) -> tensor<4097xf32>
  %m = nn.reduce_max %x : (tensor<4097xf32>) -> tensor<1xf32>
  %d = nn.sub %x, %m : (tensor<4097xf32>, tensor<1xf32>) -> tensor<4097xf32>
  %e = nn.exp %d : (tensor<4097xf32>) -> tensor<4097xf32>
  %t = nn.reduce_sum %e : (tensor<4097xf32>) -> tensor<1xf32>
  %p = nn.div %e, %t : (tensor<4097xf32>, tensor<1xf32>) -> tensor<4097xf32>
  %y = quant.quantize %p, %s output_dtype = i8 : (tensor<4097xf32>, tensor<f32>) -> tensor<4097xi8>
  func.return %y : tensor<4097xi8>
}

// quant-integer-norm

// CHECK-LABEL: @rms_norm(
// CHECK-NOT: f32
// CHECK: quant.table
// CHECK-NOT: f32
func.func @rms_norm(%q: tensor<4xi8>, %p: tensor<4xi8>) -> tensor<4xi8> {
  %s = nn.constant <0.5 : tensor<f32>>
  %x = quant.dequantize %q, %s : (tensor<4xi8>, tensor<f32>) -> tensor<4xf32>
  %e = nn.mul %x, %x : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %v = nn.reduce_mean %e : (tensor<4xf32>) -> tensor<1xf32>
  %d = nn.sqrt %v : (tensor<1xf32>) -> tensor<1xf32>
  %n = nn.div %x, %d : (tensor<4xf32>, tensor<1xf32>) -> tensor<4xf32>
  %y = quant.quantize %n, %s output_dtype = i8 : (tensor<4xf32>, tensor<f32>) -> tensor<4xi8>
  func.return %y : tensor<4xi8>
}

// CHECK-LABEL: @norm_of_another(
// CHECK: nn.sqrt
func.func @norm_of_another(%q: tensor<4xi8>, %p: tensor<4xi8>) -> tensor<4xi8> {
  %s = nn.constant <0.5 : tensor<f32>>
  %x = quant.dequantize %q, %s : (tensor<4xi8>, tensor<f32>) -> tensor<4xf32>
  %z = quant.dequantize %p, %s : (tensor<4xi8>, tensor<f32>) -> tensor<4xf32>
  %e = nn.mul %x, %x : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %v = nn.reduce_mean %e : (tensor<4xf32>) -> tensor<1xf32>
  %d = nn.sqrt %v : (tensor<1xf32>) -> tensor<1xf32>
  %n = nn.div %z, %d : (tensor<4xf32>, tensor<1xf32>) -> tensor<4xf32>
  %y = quant.quantize %n, %s output_dtype = i8 : (tensor<4xf32>, tensor<f32>) -> tensor<4xi8>
  func.return %y : tensor<4xi8>
}
