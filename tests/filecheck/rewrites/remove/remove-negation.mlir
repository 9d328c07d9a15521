// RUN: npuc-opt %s -p remove-negation | filecheck %s

// CHECK-LABEL: @negated_twice(
// CHECK-NEXT: func.return
func.func @negated_twice(%x: tensor<3x4xf32>) -> (tensor<3x4xf32>) {
  %0 = nn.neg %x : (tensor<3x4xf32>) -> tensor<3x4xf32>
  %1 = nn.neg %0 : (tensor<3x4xf32>) -> tensor<3x4xf32>
  func.return %1 : tensor<3x4xf32>
}

// CHECK-LABEL: @negated_condition(
// CHECK-NEXT: nn.where {{.*}}-> tensor<3x4xf32>
// CHECK-NEXT: func.return
func.func @negated_condition(%x: tensor<i1>, %y: tensor<3x4xf32>, %z: tensor<4xf32>) -> (tensor<3x4xf32>) {
  %0 = nn.not %x : (tensor<i1>) -> tensor<i1>
  %1 = nn.where %0, %y, %z : (tensor<i1>, tensor<3x4xf32>, tensor<4xf32>) -> tensor<3x4xf32>
  func.return %1 : tensor<3x4xf32>
}

// CHECK-LABEL: @once(
// CHECK: nn.abs
// CHECK: nn.neg
func.func @once(%x: tensor<3x4xf32>) -> (tensor<3x4xf32>) {
  %0 = nn.abs %x : (tensor<3x4xf32>) -> tensor<3x4xf32>
  %1 = nn.neg %0 : (tensor<3x4xf32>) -> tensor<3x4xf32>
  func.return %1 : tensor<3x4xf32>
}
