// RUN: npuc-opt %s -p layout-sink-reduce | filecheck %s

// CHECK-LABEL: @mean_of_transpose(
// CHECK-NEXT: nn.constant <[1, 2] : tensor<2xi64>>
// CHECK-NEXT: nn.reduce_mean {{.*}} keepdims = false {{.*}}-> tensor<2x5xf32>
// CHECK-NEXT: func.return
func.func @mean_of_transpose(%x: tensor<2x3x4x5xf32>) -> (tensor<2x5xf32>) {
  %0 = nn.transpose %x perm = [0, 3, 1, 2] : (tensor<2x3x4x5xf32>) -> tensor<2x5x3x4xf32>
  %1 = nn.constant <[2, 3] : tensor<2xi64>>
  %2 = nn.reduce_mean %0, %1 keepdims = false : (tensor<2x5x3x4xf32>, tensor<2xi64>) -> tensor<2x5xf32>
  func.return %2 : tensor<2x5xf32>
}

// CHECK-LABEL: @lower_rank(
// CHECK-NEXT: nn.constant <[0] : tensor<1xi64>>
// CHECK-NEXT: nn.reduce_max {{.*}} keepdims = false {{.*}}-> tensor<3x4xf32>
// CHECK-NEXT: nn.transpose {{.*}} perm = [1, 0] {{.*}}-> tensor<4x3xf32>
// CHECK-NEXT: func.return
func.func @lower_rank(%x: tensor<2x3x4xf32>) -> (tensor<4x3xf32>) {
  %0 = nn.transpose %x perm = [2, 0, 1] : (tensor<2x3x4xf32>) -> tensor<4x2x3xf32>
  %1 = nn.constant <[1] : tensor<1xi64>>
  %2 = nn.reduce_max %0, %1 keepdims = false : (tensor<4x2x3xf32>, tensor<1xi64>) -> tensor<4x3xf32>
  func.return %2 : tensor<4x3xf32>
}

// CHECK-LABEL: @transpose_stays(
// CHECK: nn.transpose
// CHECK: nn.reduce_sum
func.func @transpose_stays(%x: tensor<3x4xf32>) -> (tensor<4x3xf32>, tensor<1x3xf32>) {
  %0 = nn.transpose %x perm = [1, 0] : (tensor<3x4xf32>) -> tensor<4x3xf32>
  %1 = nn.constant <[0] : tensor<1xi64>>
  %2 = nn.reduce_sum %0, %1 : (tensor<4x3xf32>, tensor<1xi64>) -> tensor<1x3xf32>
  func.return %0, %2 : tensor<4x3xf32>, tensor<1x3xf32>
}
