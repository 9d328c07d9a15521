// RUN: npuc-opt %s -p fuse-rmsnorm | filecheck %s

// CHECK-LABEL: @negative_power(
// CHECK: nn.rms_norm {{.*}}epsilon = 0.009999999776482582
// CHECK-NEXT: func.return
func.func @negative_power(%0: tensor<4x4xf32>) -> (tensor<4x4xf32>) {
  %1 = nn.mul %0, %0 : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  %2 = nn.constant <[1] : tensor<1xi64>>
  %3 = nn.reduce_mean %1, %2 : (tensor<4x4xf32>, tensor<1xi64>) -> tensor<4x1xf32>
  %4 = nn.constant <0.01 : tensor<f32>>
  %5 = nn.add %4, %3 : (tensor<f32>, tensor<4x1xf32>) -> tensor<4x1xf32>
  %6 = nn.constant <-0.5 : tensor<f32>>
  %7 = nn.pow %5, %6 : (tensor<4x1xf32>, tensor<f32>) -> tensor<4x1xf32>
  %8 = nn.mul %7, %0 : (tensor<4x1xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  func.return %8 : tensor<4x4xf32>
}

// CHECK-LABEL: @first_axis(
// CHECK: nn.pow
// CHECK: nn.mul
// CHECK-NEXT: func.return
func.func @first_axis(%0: tensor<4x4xf32>) -> (tensor<4x4xf32>) {
  %1 = nn.mul %0, %0 : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  %2 = nn.constant <[0] : tensor<1xi64>>
  %3 = nn.reduce_mean %1, %2 : (tensor<4x4xf32>, tensor<1xi64>) -> tensor<1x4xf32>
  %4 = nn.constant <0.01 : tensor<f32>>
  %5 = nn.add %4, %3 : (tensor<f32>, tensor<1x4xf32>) -> tensor<1x4xf32>
  %6 = nn.constant <-0.5 : tensor<f32>>
  %7 = nn.pow %5, %6 : (tensor<1x4xf32>, tensor<f32>) -> tensor<1x4xf32>
  %8 = nn.mul %7, %0 : (tensor<1x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  func.return %8 : tensor<4x4xf32>
}
