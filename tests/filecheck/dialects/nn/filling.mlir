// RUN: %roundtrip | filecheck %s
// RUN: %generic-roundtrip | filecheck %s

// CHECK-LABEL: @expand(
// CHECK: nn.expand %a, %b : (tensor<3x1xf32>, tensor<2xi64>) -> tensor<3x?xf32>
func.func @expand(%a: tensor<3x1xf32>, %b: tensor<2xi64>) -> tensor<3x?xf32> {
  %y = nn.expand %a, %b : (tensor<3x1xf32>, tensor<2xi64>) -> tensor<3x?xf32>
  func.return %y : tensor<3x?xf32>
}

// CHECK-LABEL: @range(
// CHECK: nn.range %a, %b, %c : (tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<?xi32>
func.func @range(%a: tensor<i32>, %b: tensor<i32>, %c: tensor<i32>) -> tensor<?xi32> {
  %y = nn.range %a, %b, %c : (tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<?xi32>
  func.return %y : tensor<?xi32>
}

// CHECK-LABEL: @eye_like(
// CHECK: nn.eye_like %a dtype = i64 k = 1 : (tensor<2x3xf32>) -> tensor<2x3xi64>
func.func @eye_like(%a: tensor<2x3xf32>) -> tensor<2x3xi64> {
  %y = nn.eye_like %a dtype = i64 k = 1 : (tensor<2x3xf32>) -> tensor<2x3xi64>
  func.return %y : tensor<2x3xi64>
}

// CHECK-LABEL: @trilu(
// CHECK: nn.trilu %a upper = false : (tensor<2x3xf16>) -> tensor<2x3xf16>
func.func @trilu(%a: tensor<2x3xf16>) -> tensor<2x3xf16> {
  %y = nn.trilu %a upper = false : (tensor<2x3xf16>) -> tensor<2x3xf16>
  func.return %y : tensor<2x3xf16>
}
