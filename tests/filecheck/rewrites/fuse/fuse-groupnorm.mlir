// RUN: npuc-opt %s -p fuse-groupnorm | filecheck %s

// CHECK-LABEL: @two_groups(
// CHECK: nn.group_norm {{.*}}num_groups = 2
// CHECK-NEXT: func.return
func.func @two_groups(%0: tensor<2x4x3xf32>) -> (tensor<2x4x3xf32>) {
  %1 = nn.constant <[0, 2, -1] : tensor<3xi64>>
  %2 = nn.reshape %0, %1 : (tensor<2x4x3xf32>, tensor<3xi64>) -> tensor<2x2x6xf32>
  %3 = nn.constant <[1.1, -1.4] : tensor<2xf32>>
  %4 = nn.constant <[-0.4, -0.8] : tensor<2xf32>>
  %5 = nn.instance_norm %2, %3, %4 : (tensor<2x2x6xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<2x2x6xf32>
  %6 = nn.constant <[2, 4, 3] : tensor<3xi64>>
  %7 = nn.reshape %5, %6 : (tensor<2x2x6xf32>, tensor<3xi64>) -> tensor<2x4x3xf32>
  func.return %7 : tensor<2x4x3xf32>
}

// CHECK-LABEL: @other_shape(
// CHECK: nn.instance_norm
// CHECK: nn.reshape
// CHECK-NEXT: func.return
func.func @other_shape(%0: tensor<2x4x3xf32>) -> (tensor<2x3x4xf32>) {
  %1 = nn.constant <[0, 2, -1] : tensor<3xi64>>
  %2 = nn.reshape %0, %1 : (tensor<2x4x3xf32>, tensor<3xi64>) -> tensor<2x2x6xf32>
  %3 = nn.constant <[1.1, -1.4] : tensor<2xf32>>
  %4 = nn.constant <[-0.4, -0.8] : tensor<2xf32>>
  %5 = nn.instance_norm %2, %3, %4 : (tensor<2x2x6xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<2x2x6xf32>
  %6 = nn.constant <[2, 3, 4] : tensor<3xi64>>
  %7 = nn.reshape %5, %6 : (tensor<2x2x6xf32>, tensor<3xi64>) -> tensor<2x3x4xf32>
  func.return %7 : tensor<2x3x4xf32>
}
