// RUN: npuc-opt %s -p 'decompose-convtranspose{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @matches(
// CHECK: nn.reshape
// CHECK: nn.pad
// CHECK: nn.reshape
// CHECK: nn.reshape
// CHECK: nn.pad
// CHECK: nn.reshape
// CHECK: nn.slice
// CHECK: nn.conv
// CHECK: func.return
func.func @matches(%0: tensor<1x4x3x2xf32>) -> (tensor<1x2x6x4xf32>) {
  %1 = nn.constant <0.5 : tensor<4x1x3x2xf32>>
  %2 = nn.constant <[0.5, 0.5] : tensor<2xf32>>
  %3 = nn.conv_transpose %0, %1, %2 strides = [2, 3] pads = [1, 0, 0, 1] group = 2 : (tensor<1x4x3x2xf32>, tensor<4x1x3x2xf32>, tensor<2xf32>) -> tensor<1x2x6x4xf32>
  func.return %3 : tensor<1x2x6x4xf32>
}

// CHECK-LABEL: @unknown_extent(
// CHECK: nn.conv_transpose
// WHY: 'unknown_extent' {{.*}}: every axis but the batch must be static and not empty
func.func @unknown_extent(%0: tensor<1x2x?x2xf32>) -> (tensor<1x1x?x4xf32>) {
  %1 = nn.constant <[[[[0.5, 0.5], [0.5, 0.5]]], [[[0.5, 0.5], [0.5, 0.5]]]] : tensor<2x1x2x2xf32>>
  %2 = nn.conv_transpose %0, %1 strides = [2, 2] : (tensor<1x2x?x2xf32>, tensor<2x1x2x2xf32>) -> tensor<1x1x?x4xf32> loc("unknown_extent")
  func.return %2 : tensor<1x1x?x4xf32>
}
