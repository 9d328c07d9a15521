// RUN: npuc-opt %s -p "quant-fakequantize-to-qdq,lower-to-npu{target=cpu-arm}" | filecheck %s --check-prefix=HALF
// RUN: npuc-opt %s -p "quant-fakequantize-to-qdq,lower-to-npu{target=cpu}" | filecheck %s --check-prefix=SINGLE
// RUN: npuc-opt %s -p "quant-fakequantize-to-qdq,lower-to-npu{target=cpu-arm disable=float16-fallback}" | filecheck %s --check-prefix=SINGLE

// The weights' scale varies by input channel, so no integer kernel takes this Conv.
// It still takes its post-ops along: in float16 where the target has that, and else in float32.

// HALF-LABEL: @chain(
// HALF: npu.conv {{.*}} reason = "it runs in float16 {{.*}} varies within a sum" {{.*}} : (tensor<1x2x2x2xf16>, tensor<1x1x2x2xf16>,
// HALF-NEXT: ^bb0({{%[0-9]+}}: tensor<f32>
// HALF: nn.mul
// HALF-NEXT: nn.add
// HALF-NEXT: nn.swish
// HALF: nn.round
// HALF: nn.cast {{.*}} to = i8
// HALF: npu.yield
// HALF-NOT: npu.
// HALF: func.return

// SINGLE-LABEL: @chain(
// SINGLE-NOT: f16
// SINGLE: npu.conv {{.*}} reason = "it runs in float32: {{.*}} varies within a sum"
// SINGLE: nn.mul
// SINGLE-NEXT: nn.add
// SINGLE-NEXT: nn.swish
// SINGLE: nn.round
// SINGLE: nn.cast {{.*}} to = i8
// SINGLE: npu.yield
// SINGLE-NOT: npu.
// SINGLE: func.return
func.func @chain(%q: tensor<1x2x2x2xi8>) -> tensor<1x2x2x2xf32> {
  %s = nn.constant <0.5 : tensor<f32>>
  %codes = nn.constant <[[[[1]], [[2]]], [[[3]], [[-4]]]] : tensor<2x2x1x1xi8>>
  %gain = nn.constant <[[[0.5]], [[0.25]]] : tensor<2x1x1xf32>>
  %shift = nn.constant <[[[1.0]], [[-1.0]]] : tensor<2x1x1xf32>>
  %low = nn.constant <-4.0 : tensor<f32>>
  %high = nn.constant <3.96875 : tensor<f32>>
  %x = quant.dequantize %q, %s : (tensor<1x2x2x2xi8>, tensor<f32>) -> tensor<1x2x2x2xf32>
  %t = nn.constant <[0.5, 0.25] : tensor<2xf32>>
  %w = quant.dequantize %codes, %t : (tensor<2x2x1x1xi8>, tensor<2xf32>) -> tensor<2x2x1x1xf32>
  %c = nn.conv %x, %w : (tensor<1x2x2x2xf32>, tensor<2x2x1x1xf32>) -> tensor<1x2x2x2xf32>
  %m = nn.mul %c, %gain : (tensor<1x2x2x2xf32>, tensor<2x1x1xf32>) -> tensor<1x2x2x2xf32>
  %a = nn.add %m, %shift : (tensor<1x2x2x2xf32>, tensor<2x1x1xf32>) -> tensor<1x2x2x2xf32>
  %z = nn.swish %a : (tensor<1x2x2x2xf32>) -> tensor<1x2x2x2xf32>
  %y = quant.fake_quantize %z, %low, %high, %low, %high levels = 256 : (tensor<1x2x2x2xf32>, tensor<f32>, tensor<f32>, tensor<f32>, tensor<f32>) -> tensor<1x2x2x2xf32>
  func.return %y : tensor<1x2x2x2xf32>
}
