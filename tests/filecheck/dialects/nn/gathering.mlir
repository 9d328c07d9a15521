// RUN: %roundtrip | filecheck %s
// RUN: %generic-roundtrip | filecheck %s

// CHECK-LABEL: @gather(
// CHECK: nn.gather %a, %b axis = 1 : (tensor<5x3xf32>, tensor<?x2xi64>) -> tensor<5x?x2xf32>
func.func @gather(%a: tensor<5x3xf32>, %b: tensor<?x2xi64>) -> tensor<5x?x2xf32> {
  %y = nn.gather %a, %b axis = 1 : (tensor<5x3xf32>, tensor<?x2xi64>) -> tensor<5x?x2xf32>
  func.return %y : tensor<5x?x2xf32>
}

// CHECK-LABEL: @gather_nd(
// CHECK: nn.gather_nd %a, %b batch_dims = 1 : (tensor<2x5x3xf32>, tensor<2x1xi64>) -> tensor<2x3xf32>
func.func @gather_nd(%a: tensor<2x5x3xf32>, %b: tensor<2x1xi64>) -> tensor<2x3xf32> {
  %y = nn.gather_nd %a, %b batch_dims = 1 : (tensor<2x5x3xf32>, tensor<2x1xi64>) -> tensor<2x3xf32>
  func.return %y : tensor<2x3xf32>
}
