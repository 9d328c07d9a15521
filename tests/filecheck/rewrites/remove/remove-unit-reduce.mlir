// RUN: npuc-opt %s -p remove-unit-reduce | filecheck %s

// CHECK-LABEL: @sum_of_one(
// CHECK-NEXT: nn.constant <[1] : tensor<1xi64>>
// CHECK-NEXT: nn.squeeze {{.*}}-> tensor<3x4xf32>
// CHECK-NEXT: func.return
func.func @sum_of_one(%x: tensor<3x1x4xf32>) -> (tensor<3x4xf32>) {
  %0 = nn.constant <[1] : tensor<1xi64>>
  %1 = nn.reduce_sum %x, %0 keepdims = false : (tensor<3x1x4xf32>, tensor<1xi64>) -> tensor<3x4xf32>
  func.return %1 : tensor<3x4xf32>
}

// CHECK-LABEL: @norm_changes_signs(
// CHECK: nn.reduce_l1
func.func @norm_changes_signs(%x: tensor<3x1xf32>) -> (tensor<3x1xf32>) {
  %0 = nn.constant <[1] : tensor<1xi64>>
  %1 = nn.reduce_l1 %x, %0 : (tensor<3x1xf32>, tensor<1xi64>) -> tensor<3x1xf32>
  func.return %1 : tensor<3x1xf32>
}

// CHECK-LABEL: @symbolic_extent(
// CHECK: nn.reduce_sum
func.func @symbolic_extent(%x: tensor<3x?xf32, ["N"]>) -> (tensor<3x1xf32>) {
  %0 = nn.constant <[1] : tensor<1xi64>>
  %1 = nn.reduce_sum %x, %0 : (tensor<3x?xf32, ["N"]>, tensor<1xi64>) -> tensor<3x1xf32>
  func.return %1 : tensor<3x1xf32>
}
