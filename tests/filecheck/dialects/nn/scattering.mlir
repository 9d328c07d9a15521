// RUN: %roundtrip | filecheck %s
// RUN: %generic-roundtrip | filecheck %s

// CHECK-LABEL: @scatter_nd(
// CHECK: nn.scatter_nd %a, %b, %c reduction = "add" : (tensor<5x3xf32>, tensor<2x1xi64>, tensor<2x3xf32>) -> tensor<5x3xf32>
func.func @scatter_nd(%a: tensor<5x3xf32>, %b: tensor<2x1xi64>, %c: tensor<2x3xf32>) -> tensor<5x3xf32> {
  %y = nn.scatter_nd %a, %b, %c reduction = "add" : (tensor<5x3xf32>, tensor<2x1xi64>, tensor<2x3xf32>) -> tensor<5x3xf32>
  func.return %y : tensor<5x3xf32>
}

// CHECK-LABEL: @tensor_scatter(
// CHECK: nn.tensor_scatter %a, %b, %c mode = "circular" : (tensor<2x8x4xf32>, tensor<2x1x4xf32>, tensor<2xi64>) -> tensor<2x8x4xf32>
func.func @tensor_scatter(%a: tensor<2x8x4xf32>, %b: tensor<2x1x4xf32>, %c: tensor<2xi64>) -> tensor<2x8x4xf32> {
  %y = nn.tensor_scatter %a, %b, %c mode = "circular" : (tensor<2x8x4xf32>, tensor<2x1x4xf32>, tensor<2xi64>) -> tensor<2x8x4xf32>
  func.return %y : tensor<2x8x4xf32>
}
