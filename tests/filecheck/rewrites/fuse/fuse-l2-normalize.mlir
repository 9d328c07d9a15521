// RUN: npuc-opt %s -p fuse-l2-normalize | filecheck %s

// CHECK-LABEL: @root_of_sum(
// CHECK: nn.lp_norm {{.*}}axis = 0
// CHECK-NEXT: func.return
func.func @root_of_sum(%0: tensor<4x4xf32>) -> (tensor<4x4xf32>) {
  %1 = nn.mul %0, %0 : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  %2 = nn.constant <[0] : tensor<1xi64>>
  %3 = nn.reduce_sum %1, %2 : (tensor<4x4xf32>, tensor<1xi64>) -> tensor<1x4xf32>
  %4 = nn.sqrt %3 : (tensor<1x4xf32>) -> tensor<1x4xf32>
  %5 = nn.div %0, %4 : (tensor<4x4xf32>, tensor<1x4xf32>) -> tensor<4x4xf32>
  func.return %5 : tensor<4x4xf32>
}

// CHECK-LABEL: @epsilon(
// CHECK: nn.max
// CHECK: nn.div
// CHECK-NEXT: func.return
func.func @epsilon(%0: tensor<4x4xf32>) -> (tensor<4x4xf32>) {
  %1 = nn.constant <[1] : tensor<1xi64>>
  %2 = nn.reduce_l2 %0, %1 : (tensor<4x4xf32>, tensor<1xi64>) -> tensor<4x1xf32>
  %3 = nn.constant <0.1 : tensor<f32>>
  %4 = nn.max %2, %3 : (tensor<4x1xf32>, tensor<f32>) -> tensor<4x1xf32>
  %5 = nn.div %0, %4 : (tensor<4x4xf32>, tensor<4x1xf32>) -> tensor<4x4xf32>
  func.return %5 : tensor<4x4xf32>
}
