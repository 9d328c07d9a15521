// RUN: %roundtrip | filecheck %s
// RUN: %generic-roundtrip | filecheck %s

// CHECK-LABEL: @non_max_suppression(
// CHECK: nn.non_max_suppression %a, %b, %c, _, %e : (tensor<1x9x4xf32>, tensor<1x2x9xf32>, tensor<i64>, tensor<f32>) -> tensor<?x3xi64>
func.func @non_max_suppression(%a: tensor<1x9x4xf32>, %b: tensor<1x2x9xf32>, %c: tensor<i64>, %e: tensor<f32>) -> tensor<?x3xi64> {
  %y = nn.non_max_suppression %a, %b, %c, _, %e : (tensor<1x9x4xf32>, tensor<1x2x9xf32>, tensor<i64>, tensor<f32>) -> tensor<?x3xi64>
  func.return %y : tensor<?x3xi64>
}

// CHECK-LABEL: @roi_align(
// CHECK: nn.roi_align %a, %b, %c output_height = 2 : (tensor<1x3x8x8xf32>, tensor<?x4xf32>, tensor<?xi64>) -> tensor<?x3x2x1xf32>
func.func @roi_align(%a: tensor<1x3x8x8xf32>, %b: tensor<?x4xf32>, %c: tensor<?xi64>) -> tensor<?x3x2x1xf32> {
  %y = nn.roi_align %a, %b, %c output_height = 2 : (tensor<1x3x8x8xf32>, tensor<?x4xf32>, tensor<?xi64>) -> tensor<?x3x2x1xf32>
  func.return %y : tensor<?x3x2x1xf32>
}
