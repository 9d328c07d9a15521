// RUN: %roundtrip | filecheck %s
// RUN: %generic-roundtrip | filecheck %s

// CHECK-LABEL: @shape(
// CHECK: nn.shape %a start = 1 : (tensor<?x3x4xf32>) -> tensor<2xi64>
func.func @shape(%a: tensor<?x3x4xf32>) -> tensor<2xi64> {
  %y = nn.shape %a start = 1 : (tensor<?x3x4xf32>) -> tensor<2xi64>
  func.return %y : tensor<2xi64>
}

// CHECK-LABEL: @size(
// CHECK: nn.size %a : (tensor<?x3xf32>) -> tensor<i64>
func.func @size(%a: tensor<?x3xf32>) -> tensor<i64> {
  %y = nn.size %a : (tensor<?x3xf32>) -> tensor<i64>
  func.return %y : tensor<i64>
}
