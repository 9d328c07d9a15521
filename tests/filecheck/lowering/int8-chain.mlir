// RUN: npuc-opt %s -p "quant-fakequantize-to-qdq,lower-to-npu{target=cpu}" | filecheck %s --check-prefix=CPU
// RUN: npuc-opt %s -p "quant-fakequantize-to-qdq,lower-to-npu{target=ethos-u55}" | filecheck %s --check-prefix=NPU

// Conv, Mul, Add, Swish and FakeQuantize are one int8 kernel.

// A CPU does the post-ops in float, on the int32 sum.
// CPU-LABEL: @chain(
// CPU-NOT: npu.elementwise
// CPU: npu.conv {{.*}} : (tensor<1x2x2x2xi8>, tensor<1x1x2x2xi8>,
// CPU-NEXT: ^bb0({{%[0-9]+}}: tensor<i32>
// CPU: nn.mul
// CPU: nn.mul
// CPU-NEXT: nn.add
// CPU-NEXT: nn.swish
// CPU: nn.round
// CPU: nn.cast {{.*}} to = i8
// CPU: npu.yield
// CPU-NOT: npu.
// CPU: func.return

// An NPU folds the Mul into its rescale and the Add into its bias, and looks the Swish up.
// NPU-LABEL: @chain(
// NPU: npu.conv {{.*}} device = "npu" {{.*}} -> tensor<1x2x2x2xi8>
// NPU-NOT: f32
// NPU: nn.add
// NPU-NOT: f32
// NPU: quant.fixed_rescale
// NPU-NEXT: quant.table
// NPU-NEXT: npu.yield
// NPU: npu.elementwise {{.*}} device = "cpu" {{.*}} -> tensor<1x2x2x2xf32>
func.func @chain(%q: tensor<1x2x2x2xi8>) -> tensor<1x2x2x2xf32> {
  %s = nn.constant <0.5 : tensor<f32>>
  %codes = nn.constant <[[[[1]], [[2]]], [[[3]], [[-4]]]] : tensor<2x2x1x1xi8>>
  %gain = nn.constant <[[[0.5]], [[0.25]]] : tensor<2x1x1xf32>>
  %shift = nn.constant <[[[1.0]], [[-1.0]]] : tensor<2x1x1xf32>>
  %low = nn.constant <-4.0 : tensor<f32>>
  %high = nn.constant <3.96875 : tensor<f32>>
  %x = quant.dequantize %q, %s : (tensor<1x2x2x2xi8>, tensor<f32>) -> tensor<1x2x2x2xf32>
  %w = quant.dequantize %codes, %s : (tensor<2x2x1x1xi8>, tensor<f32>) -> tensor<2x2x1x1xf32>
  %c = nn.conv %x, %w : (tensor<1x2x2x2xf32>, tensor<2x2x1x1xf32>) -> tensor<1x2x2x2xf32>
  %m = nn.mul %c, %gain : (tensor<1x2x2x2xf32>, tensor<2x1x1xf32>) -> tensor<1x2x2x2xf32>
  %a = nn.add %m, %shift : (tensor<1x2x2x2xf32>, tensor<2x1x1xf32>) -> tensor<1x2x2x2xf32>
  %z = nn.swish %a : (tensor<1x2x2x2xf32>) -> tensor<1x2x2x2xf32>
  %y = quant.fake_quantize %z, %low, %high, %low, %high levels = 256 : (tensor<1x2x2x2xf32>, tensor<f32>, tensor<f32>, tensor<f32>, tensor<f32>) -> tensor<1x2x2x2xf32>
  func.return %y : tensor<1x2x2x2xf32>
}
