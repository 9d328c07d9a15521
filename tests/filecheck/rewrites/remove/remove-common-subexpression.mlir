// RUN: npuc-opt %s -p remove-common-subexpression | filecheck %s

// CHECK-LABEL: @commuted(
// CHECK-NEXT: nn.add {{.*}}-> tensor<3x4xf32>
// CHECK-NEXT: nn.div {{.*}}-> tensor<3x4xf32>
// CHECK-NEXT: func.return
func.func @commuted(%x: tensor<3x4xf32>, %y: tensor<3x4xf32>) -> (tensor<3x4xf32>) {
  %0 = nn.add %x, %y : (tensor<3x4xf32>, tensor<3x4xf32>) -> tensor<3x4xf32>
  %1 = nn.add %y, %x : (tensor<3x4xf32>, tensor<3x4xf32>) -> tensor<3x4xf32>
  %2 = nn.div %0, %1 : (tensor<3x4xf32>, tensor<3x4xf32>) -> tensor<3x4xf32>
  func.return %2 : tensor<3x4xf32>
}

// CHECK-LABEL: @swapped_difference(
// CHECK: nn.sub
// CHECK: nn.sub
// CHECK: nn.mul
func.func @swapped_difference(%x: tensor<3x4xf32>, %y: tensor<3x4xf32>) -> (tensor<3x4xf32>) {
  %0 = nn.sub %x, %y : (tensor<3x4xf32>, tensor<3x4xf32>) -> tensor<3x4xf32>
  %1 = nn.sub %y, %x : (tensor<3x4xf32>, tensor<3x4xf32>) -> tensor<3x4xf32>
  %2 = nn.mul %0, %1 : (tensor<3x4xf32>, tensor<3x4xf32>) -> tensor<3x4xf32>
  func.return %2 : tensor<3x4xf32>
}

// CHECK-LABEL: @other_attribute(
// CHECK: nn.softmax
// CHECK: nn.softmax
// CHECK: nn.add
func.func @other_attribute(%x: tensor<3x4xf32>) -> (tensor<3x4xf32>) {
  %0 = nn.softmax %x axis = 0 : (tensor<3x4xf32>) -> tensor<3x4xf32>
  %1 = nn.softmax %x axis = 1 : (tensor<3x4xf32>) -> tensor<3x4xf32>
  %2 = nn.add %0, %1 : (tensor<3x4xf32>, tensor<3x4xf32>) -> tensor<3x4xf32>
  func.return %2 : tensor<3x4xf32>
}
