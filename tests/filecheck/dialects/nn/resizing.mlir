// RUN: %roundtrip | filecheck %s
// RUN: %generic-roundtrip | filecheck %s

// CHECK-LABEL: @resize(
// CHECK: nn.resize %a, _, %c mode = "linear" axes = [2, 3] : (tensor<1x3x4x4xf32>, tensor<2xf32>) -> tensor<1x3x?x?xf32>
func.func @resize(%a: tensor<1x3x4x4xf32>, %c: tensor<2xf32>) -> tensor<1x3x?x?xf32> {
  %y = nn.resize %a, _, %c mode = "linear" axes = [2, 3] : (tensor<1x3x4x4xf32>, tensor<2xf32>) -> tensor<1x3x?x?xf32>
  func.return %y : tensor<1x3x?x?xf32>
}
