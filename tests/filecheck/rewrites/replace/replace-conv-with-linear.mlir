// RUN: npuc-opt %s -p 'replace-conv-with-linear{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @matches(
// CHECK: nn.transpose
// CHECK: nn.matmul
// CHECK: nn.add
// CHECK: nn.transpose
// CHECK: nn.reshape
// CHECK: nn.matmul
// CHECK: nn.add
// CHECK: nn.reshape
// CHECK: func.return
func.func @matches(%0: tensor<2x2x2x3xf32>) -> (tensor<2x3x2x3xf32>, tensor<2x2x1x1xf32>) {
  %1 = nn.constant <[[[[0.5]], [[0.5]]], [[[0.5]], [[0.5]]], [[[0.5]], [[0.5]]]] : tensor<3x2x1x1xf32>>
  %2 = nn.constant <[0.5, 0.5, 0.5] : tensor<3xf32>>
  %3 = nn.conv %0, %1, %2 : (tensor<2x2x2x3xf32>, tensor<3x2x1x1xf32>, tensor<3xf32>) -> tensor<2x3x2x3xf32>
  %4 = nn.constant <0.5 : tensor<2x2x2x3xf32>>
  %5 = nn.constant <[0.5, 0.5] : tensor<2xf32>>
  %6 = nn.conv %0, %4, %5 : (tensor<2x2x2x3xf32>, tensor<2x2x2x3xf32>, tensor<2xf32>) -> tensor<2x2x1x1xf32>
  func.return %3, %6 : tensor<2x3x2x3xf32>, tensor<2x2x1x1xf32>
}

// CHECK-LABEL: @strided(
// CHECK: nn.conv
// WHY: 'strided' {{.*}}: the window is neither a pixel nor the image
func.func @strided(%0: tensor<1x2x4x4xf32>) -> (tensor<1x2x2x2xf32>) {
  %1 = nn.constant <[[[[0.5]], [[0.5]]], [[[0.5]], [[0.5]]]] : tensor<2x2x1x1xf32>>
  %2 = nn.conv %0, %1 strides = [2, 2] : (tensor<1x2x4x4xf32>, tensor<2x2x1x1xf32>) -> tensor<1x2x2x2xf32> loc("strided")
  func.return %2 : tensor<1x2x2x2xf32>
}
