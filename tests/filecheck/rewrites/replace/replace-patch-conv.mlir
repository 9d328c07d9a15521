// RUN: npuc-opt %s -p 'replace-patch-conv{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @matches(
// CHECK: nn.space_to_depth
// CHECK: nn.conv
// CHECK: func.return
func.func @matches(%0: tensor<1x2x4x6xf32>) -> (tensor<1x2x2x3xf32>) {
  %1 = nn.constant <[[[[0.5, 0.5], [0.5, 0.5]], [[0.5, 0.5], [0.5, 0.5]]], [[[0.5, 0.5], [0.5, 0.5]], [[0.5, 0.5], [0.5, 0.5]]]] : tensor<2x2x2x2xf32>>
  %2 = nn.constant <[0.5, 0.5] : tensor<2xf32>>
  %3 = nn.conv %0, %1, %2 strides = [2, 2] : (tensor<1x2x4x6xf32>, tensor<2x2x2x2xf32>, tensor<2xf32>) -> tensor<1x2x2x3xf32>
  func.return %3 : tensor<1x2x2x3xf32>
}

// CHECK-LABEL: @overlapping(
// CHECK: nn.conv
// WHY: 'overlapping' {{.*}}: the windows are not square patches side by side
func.func @overlapping(%0: tensor<1x2x4x4xf32>) -> (tensor<1x1x1x1xf32>) {
  %1 = nn.constant <0.5 : tensor<1x2x3x3xf32>>
  %2 = nn.conv %0, %1 strides = [2, 2] : (tensor<1x2x4x4xf32>, tensor<1x2x3x3xf32>) -> tensor<1x1x1x1xf32> loc("overlapping")
  func.return %2 : tensor<1x1x1x1xf32>
}

// CHECK-LABEL: @remainder(
// CHECK: nn.conv
// WHY: 'remainder' {{.*}}: the patches do not cover the image
func.func @remainder(%0: tensor<1x2x5x4xf32>) -> (tensor<1x1x2x2xf32>) {
  %1 = nn.constant <[[[[0.5, 0.5], [0.5, 0.5]], [[0.5, 0.5], [0.5, 0.5]]]] : tensor<1x2x2x2xf32>>
  %2 = nn.conv %0, %1 strides = [2, 2] : (tensor<1x2x5x4xf32>, tensor<1x2x2x2xf32>) -> tensor<1x1x2x2xf32> loc("remainder")
  func.return %2 : tensor<1x1x2x2xf32>
}
