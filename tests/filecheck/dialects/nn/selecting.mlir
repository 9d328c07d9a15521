// RUN: %roundtrip | filecheck %s
// RUN: %generic-roundtrip | filecheck %s

// CHECK-LABEL: @non_zero(
// CHECK: nn.non_zero %a : (tensor<2x3xi1>) -> tensor<2x?xi64>
func.func @non_zero(%a: tensor<2x3xi1>) -> tensor<2x?xi64> {
  %y = nn.non_zero %a : (tensor<2x3xi1>) -> tensor<2x?xi64>
  func.return %y : tensor<2x?xi64>
}

// CHECK-LABEL: @top_k(
// CHECK: nn.top_k %a, %b largest = false : (tensor<2x9xf32>, tensor<1xi64>) -> (tensor<2x?xf32>, tensor<2x?xi64>)
func.func @top_k(%a: tensor<2x9xf32>, %b: tensor<1xi64>) -> (tensor<2x?xf32>, tensor<2x?xi64>) {
  %y, %z = nn.top_k %a, %b largest = false : (tensor<2x9xf32>, tensor<1xi64>) -> (tensor<2x?xf32>, tensor<2x?xi64>)
  func.return %y, %z : tensor<2x?xf32>, tensor<2x?xi64>
}

// CHECK-LABEL: @unique(
// CHECK: nn.unique %a outputs = 3 : (tensor<2x3xi32>) -> (tensor<?xi32>, tensor<?xi64>, tensor<6xi64>)
func.func @unique(%a: tensor<2x3xi32>) -> (tensor<?xi32>, tensor<?xi64>, tensor<6xi64>) {
  %y, %z, %w = nn.unique %a outputs = 3 : (tensor<2x3xi32>) -> (tensor<?xi32>, tensor<?xi64>, tensor<6xi64>)
  func.return %y, %z, %w : tensor<?xi32>, tensor<?xi64>, tensor<6xi64>
}
