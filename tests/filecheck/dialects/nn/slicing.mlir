// RUN: %roundtrip | filecheck %s
// RUN: %generic-roundtrip | filecheck %s

// CHECK-LABEL: @slice(
// CHECK: nn.slice %a, %b, %c, _, %e : (tensor<4x6xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<?x?xf32>
func.func @slice(%a: tensor<4x6xf32>, %b: tensor<1xi64>, %c: tensor<1xi64>, %e: tensor<1xi64>) -> tensor<?x?xf32> {
  %y = nn.slice %a, %b, %c, _, %e : (tensor<4x6xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<?x?xf32>
  func.return %y : tensor<?x?xf32>
}

// CHECK-LABEL: @concat(
// CHECK: nn.concat %a, %b axis = -1 : (tensor<2x3xf32>, tensor<2x4xf32>) -> tensor<2x7xf32>
func.func @concat(%a: tensor<2x3xf32>, %b: tensor<2x4xf32>) -> tensor<2x7xf32> {
  %y = nn.concat %a, %b axis = -1 : (tensor<2x3xf32>, tensor<2x4xf32>) -> tensor<2x7xf32>
  func.return %y : tensor<2x7xf32>
}

// CHECK-LABEL: @split(
// CHECK: nn.split %a num_outputs = 2 outputs = 2 : (tensor<5xf32>) -> (tensor<3xf32>, tensor<2xf32>)
func.func @split(%a: tensor<5xf32>) -> (tensor<3xf32>, tensor<2xf32>) {
  %y, %z = nn.split %a num_outputs = 2 outputs = 2 : (tensor<5xf32>) -> (tensor<3xf32>, tensor<2xf32>)
  func.return %y, %z : tensor<3xf32>, tensor<2xf32>
}

// CHECK-LABEL: @pad(
// CHECK: nn.pad %a, %b mode = "edge" : (tensor<4xf32>, tensor<2xi64>) -> tensor<?xf32>
func.func @pad(%a: tensor<4xf32>, %b: tensor<2xi64>) -> tensor<?xf32> {
  %y = nn.pad %a, %b mode = "edge" : (tensor<4xf32>, tensor<2xi64>) -> tensor<?xf32>
  func.return %y : tensor<?xf32>
}
