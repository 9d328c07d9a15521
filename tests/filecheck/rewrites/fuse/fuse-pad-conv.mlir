// RUN: npuc-opt %s -p fuse-pad-conv | filecheck %s

// CHECK-LABEL: @zeros(
// CHECK-NEXT: nn.constant <0.5 : tensor<1x2x3x3xf32>>
// CHECK-NEXT: nn.conv {{.*}} pads = [2, 2, 2, 2] {{.*}}-> tensor<1x1x7x7xf32>
// CHECK-NEXT: func.return
func.func @zeros(%x: tensor<1x2x5x5xf32>) -> (tensor<1x1x7x7xf32>) {
  %0 = nn.constant <[0, 0, 1, 1, 0, 0, 1, 1] : tensor<8xi64>>
  %1 = nn.pad %x, %0 : (tensor<1x2x5x5xf32>, tensor<8xi64>) -> tensor<1x2x7x7xf32>
  %2 = nn.constant <0.5 : tensor<1x2x3x3xf32>>
  %3 = nn.conv %1, %2 auto_pad = "SAME_UPPER" : (tensor<1x2x7x7xf32>, tensor<1x2x3x3xf32>) -> tensor<1x1x7x7xf32>
  func.return %3 : tensor<1x1x7x7xf32>
}

// CHECK-LABEL: @ones(
// CHECK: nn.pad
// CHECK: nn.conv
func.func @ones(%x: tensor<1x2x5x5xf32>) -> (tensor<1x1x5x5xf32>) {
  %0 = nn.constant <[0, 0, 1, 1, 0, 0, 1, 1] : tensor<8xi64>>
  %1 = nn.constant <1.0 : tensor<f32>>
  %2 = nn.pad %x, %0, %1 : (tensor<1x2x5x5xf32>, tensor<8xi64>, tensor<f32>) -> tensor<1x2x7x7xf32>
  %3 = nn.constant <0.5 : tensor<1x2x3x3xf32>>
  %4 = nn.conv %2, %3 : (tensor<1x2x7x7xf32>, tensor<1x2x3x3xf32>) -> tensor<1x1x5x5xf32>
  func.return %4 : tensor<1x1x5x5xf32>
}

// CHECK-LABEL: @crop(
// CHECK: nn.pad
// CHECK: nn.conv
func.func @crop(%x: tensor<1x2x5x5xf32>) -> (tensor<1x1x2x3xf32>) {
  %0 = nn.constant <[0, 0, -1, 0, 0, 0, 0, 0] : tensor<8xi64>>
  %1 = nn.pad %x, %0 : (tensor<1x2x5x5xf32>, tensor<8xi64>) -> tensor<1x2x4x5xf32>
  %2 = nn.constant <0.5 : tensor<1x2x3x3xf32>>
  %3 = nn.conv %1, %2 : (tensor<1x2x4x5xf32>, tensor<1x2x3x3xf32>) -> tensor<1x1x2x3xf32>
  func.return %3 : tensor<1x1x2x3xf32>
}
