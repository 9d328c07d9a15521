// RUN: npuc-opt %s -p fuse-softmax | filecheck %s

// CHECK-LABEL: @below_peak(
// CHECK: nn.softmax {{.*}}axis = 1
// CHECK-NEXT: func.return
func.func @below_peak(%0: tensor<4x4xf32>) -> (tensor<4x4xf32>) {
  %1 = nn.constant <[1] : tensor<1xi64>>
  %2 = nn.reduce_max %0, %1 : (tensor<4x4xf32>, tensor<1xi64>) -> tensor<4x1xf32>
  %3 = nn.sub %0, %2 : (tensor<4x4xf32>, tensor<4x1xf32>) -> tensor<4x4xf32>
  %4 = nn.exp %3 : (tensor<4x4xf32>) -> tensor<4x4xf32>
  %5 = nn.constant <[1] : tensor<1xi64>>
  %6 = nn.reduce_sum %4, %5 : (tensor<4x4xf32>, tensor<1xi64>) -> tensor<4x1xf32>
  %7 = nn.div %4, %6 : (tensor<4x4xf32>, tensor<4x1xf32>) -> tensor<4x4xf32>
  func.return %7 : tensor<4x4xf32>
}

// CHECK-LABEL: @dropped_axis(
// CHECK: nn.reduce_sum
// CHECK: nn.div
// CHECK-NEXT: func.return
func.func @dropped_axis(%0: tensor<4x4xf32>) -> (tensor<4x4xf32>) {
  %1 = nn.exp %0 : (tensor<4x4xf32>) -> tensor<4x4xf32>
  %2 = nn.constant <[1] : tensor<1xi64>>
  %3 = nn.reduce_sum %1, %2 keepdims = false : (tensor<4x4xf32>, tensor<1xi64>) -> tensor<4xf32>
  %4 = nn.div %1, %3 : (tensor<4x4xf32>, tensor<4xf32>) -> tensor<4x4xf32>
  func.return %4 : tensor<4x4xf32>
}
