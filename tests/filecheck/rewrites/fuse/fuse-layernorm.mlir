// RUN: npuc-opt %s -p fuse-layernorm | filecheck %s

// CHECK-LABEL: @last_axis(
// CHECK: nn.layer_norm {{.*}}epsilon = 0.009999999776482582
// CHECK-NEXT: func.return
func.func @last_axis(%0: tensor<4x4xf32>) -> (tensor<4x4xf32>) {
  %1 = nn.constant <[-1] : tensor<1xi64>>
  %2 = nn.reduce_mean %0, %1 : (tensor<4x4xf32>, tensor<1xi64>) -> tensor<4x1xf32>
  %3 = nn.sub %0, %2 : (tensor<4x4xf32>, tensor<4x1xf32>) -> tensor<4x4xf32>
  %4 = nn.constant <2.0 : tensor<f32>>
  %5 = nn.pow %3, %4 : (tensor<4x4xf32>, tensor<f32>) -> tensor<4x4xf32>
  %6 = nn.constant <[-1] : tensor<1xi64>>
  %7 = nn.reduce_mean %5, %6 : (tensor<4x4xf32>, tensor<1xi64>) -> tensor<4x1xf32>
  %8 = nn.constant <0.01 : tensor<f32>>
  %9 = nn.add %7, %8 : (tensor<4x1xf32>, tensor<f32>) -> tensor<4x1xf32>
  %10 = nn.sqrt %9 : (tensor<4x1xf32>) -> tensor<4x1xf32>
  %11 = nn.div %3, %10 : (tensor<4x4xf32>, tensor<4x1xf32>) -> tensor<4x4xf32>
  func.return %11 : tensor<4x4xf32>
}

// CHECK-LABEL: @dropped_axis(
// CHECK: nn.sqrt
// CHECK: nn.div
// CHECK-NEXT: func.return
func.func @dropped_axis(%0: tensor<4x4xf32>) -> (tensor<4x4xf32>) {
  %1 = nn.constant <[-1] : tensor<1xi64>>
  %2 = nn.reduce_mean %0, %1 keepdims = false : (tensor<4x4xf32>, tensor<1xi64>) -> tensor<4xf32>
  %3 = nn.sub %0, %2 : (tensor<4x4xf32>, tensor<4xf32>) -> tensor<4x4xf32>
  %4 = nn.constant <2.0 : tensor<f32>>
  %5 = nn.pow %3, %4 : (tensor<4x4xf32>, tensor<f32>) -> tensor<4x4xf32>
  %6 = nn.constant <[-1] : tensor<1xi64>>
  %7 = nn.reduce_mean %5, %6 : (tensor<4x4xf32>, tensor<1xi64>) -> tensor<4x1xf32>
  %8 = nn.constant <0.01 : tensor<f32>>
  %9 = nn.add %7, %8 : (tensor<4x1xf32>, tensor<f32>) -> tensor<4x1xf32>
  %10 = nn.sqrt %9 : (tensor<4x1xf32>) -> tensor<4x1xf32>
  %11 = nn.div %3, %10 : (tensor<4x4xf32>, tensor<4x1xf32>) -> tensor<4x4xf32>
  func.return %11 : tensor<4x4xf32>
}
