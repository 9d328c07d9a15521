// RUN: npuc-opt %s -p 'replace-mean-with-pool{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @matches(
// CHECK: nn.average_pool
// CHECK: nn.squeeze
// CHECK: func.return
func.func @matches(%0: tensor<2x3x4x5xf32>) -> (tensor<2x3xf32>) {
  %1 = nn.constant <[2, 3] : tensor<2xi64>>
  %2 = nn.reduce_mean %0, %1 keepdims = false : (tensor<2x3x4x5xf32>, tensor<2xi64>) -> tensor<2x3xf32>
  func.return %2 : tensor<2x3xf32>
}

// CHECK-LABEL: @over_channels(
// CHECK: nn.reduce_mean
// WHY: 'over_channels' {{.*}}: the axes are not known to be spatial
func.func @over_channels(%0: tensor<1x2x4x4xf32>) -> (tensor<1x1x4x4xf32>) {
  %1 = nn.constant <[1] : tensor<1xi64>>
  %2 = nn.reduce_mean %0, %1 : (tensor<1x2x4x4xf32>, tensor<1xi64>) -> tensor<1x1x4x4xf32> loc("over_channels")
  func.return %2 : tensor<1x1x4x4xf32>
}
