// RUN: npuc-opt %s -p remove-pick-of-stack | filecheck %s

// CHECK-LABEL: @last_step(
// CHECK-SAME: %[[LAST:[a-z0-9]+]]: tensor<1x3x4xf32>)
// CHECK-NOT: nn.concat
// CHECK: nn.reshape %[[LAST]]
// CHECK-NEXT: func.return
func.func @last_step(%a: tensor<1x3x4xf32>, %b: tensor<1x3x4xf32>) -> (tensor<3x4xf32>) {
  %0 = nn.concat %a, %b axis = 0 : (tensor<1x3x4xf32>, tensor<1x3x4xf32>) -> tensor<2x3x4xf32>
  %1 = nn.transpose %0 perm = [1, 0, 2] : (tensor<2x3x4xf32>) -> tensor<3x2x4xf32>
  %2 = nn.constant <-1 : tensor<i64>>
  %3 = nn.gather %1, %2 axis = 1 : (tensor<3x2x4xf32>, tensor<i64>) -> tensor<3x4xf32>
  func.return %3 : tensor<3x4xf32>
}

// CHECK-LABEL: @from_each_step(
// CHECK: nn.concat
// CHECK: nn.gather
func.func @from_each_step(%a: tensor<1x2x4xf32>, %b: tensor<1x2x4xf32>) -> (tensor<2x4xf32>) {
  %0 = nn.concat %a, %b axis = 0 : (tensor<1x2x4xf32>, tensor<1x2x4xf32>) -> tensor<2x2x4xf32>
  %1 = nn.constant <-1 : tensor<i64>>
  %2 = nn.gather %0, %1 axis = 1 : (tensor<2x2x4xf32>, tensor<i64>) -> tensor<2x4xf32>
  func.return %2 : tensor<2x4xf32>
}
