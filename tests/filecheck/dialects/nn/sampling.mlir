// RUN: %roundtrip | filecheck %s
// RUN: %generic-roundtrip | filecheck %s

// CHECK-LABEL: @grid_sample(
// CHECK: nn.grid_sample %a, %b padding_mode = "border" : (tensor<1x3x4x4xf32>, tensor<1x5x6x2xf32>) -> tensor<1x3x5x6xf32>
func.func @grid_sample(%a: tensor<1x3x4x4xf32>, %b: tensor<1x5x6x2xf32>) -> tensor<1x3x5x6xf32> {
  %y = nn.grid_sample %a, %b padding_mode = "border" : (tensor<1x3x4x4xf32>, tensor<1x5x6x2xf32>) -> tensor<1x3x5x6xf32>
  func.return %y : tensor<1x3x5x6xf32>
}
