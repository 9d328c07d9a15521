// RUN: npuc-opt %s -p fuse-reduce-keepdims | filecheck %s

// CHECK-LABEL: @restored_axis(
// CHECK-NEXT: nn.constant <[1] : tensor<1xi64>>
// CHECK-NEXT: nn.reduce_sum {{.*}}-> tensor<2x1x4xf32>
// CHECK-NEXT: func.return
func.func @restored_axis(%x: tensor<2x3x4xf32>) -> (tensor<2x1x4xf32>) {
  %0 = nn.constant <[1] : tensor<1xi64>>
  %1 = nn.reduce_sum %x, %0 keepdims = false : (tensor<2x3x4xf32>, tensor<1xi64>) -> tensor<2x4xf32>
  %2 = nn.constant <[1] : tensor<1xi64>>
  %3 = nn.unsqueeze %1, %2 : (tensor<2x4xf32>, tensor<1xi64>) -> tensor<2x1x4xf32>
  func.return %3 : tensor<2x1x4xf32>
}

// CHECK-LABEL: @other_axis(
// CHECK: nn.reduce_sum
// CHECK: nn.unsqueeze
func.func @other_axis(%x: tensor<3x3x3xf32>) -> (tensor<1x3x3xf32>) {
  %0 = nn.constant <[1] : tensor<1xi64>>
  %1 = nn.reduce_sum %x, %0 keepdims = false : (tensor<3x3x3xf32>, tensor<1xi64>) -> tensor<3x3xf32>
  %2 = nn.constant <[0] : tensor<1xi64>>
  %3 = nn.unsqueeze %1, %2 : (tensor<3x3xf32>, tensor<1xi64>) -> tensor<1x3x3xf32>
  func.return %3 : tensor<1x3x3xf32>
}
