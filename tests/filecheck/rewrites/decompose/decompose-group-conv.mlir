// RUN: npuc-opt %s -p 'decompose-group-conv{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @matches(
// CHECK: nn.split
// CHECK: nn.conv
// CHECK: nn.conv
// CHECK: nn.concat
// CHECK: func.return
func.func @matches(%0: tensor<1x4x3x3xf32>) -> (tensor<1x4x2x3xf32>) {
  %1 = nn.constant <[[[[0.5], [0.5]], [[0.5], [0.5]]], [[[0.5], [0.5]], [[0.5], [0.5]]], [[[0.5], [0.5]], [[0.5], [0.5]]], [[[0.5], [0.5]], [[0.5], [0.5]]]] : tensor<4x2x2x1xf32>>
  %2 = nn.constant <[0.5, 0.5, 0.5, 0.5] : tensor<4xf32>>
  %3 = nn.conv %0, %1, %2 group = 2 : (tensor<1x4x3x3xf32>, tensor<4x2x2x1xf32>, tensor<4xf32>) -> tensor<1x4x2x3xf32>
  func.return %3 : tensor<1x4x2x3xf32>
}

// CHECK-LABEL: @depthwise(
// CHECK: nn.conv
// WHY: 'depthwise' {{.*}}: it is depthwise
func.func @depthwise(%0: tensor<1x2x4x4xf32>) -> (tensor<1x2x1x1xf32>) {
  %1 = nn.constant <[[[[0.5]]], [[[0.5]]]] : tensor<2x1x1x1xf32>>
  %2 = nn.conv %0, %1 strides = [5, 5] group = 2 : (tensor<1x2x4x4xf32>, tensor<2x1x1x1xf32>) -> tensor<1x2x1x1xf32> loc("depthwise")
  func.return %2 : tensor<1x2x1x1xf32>
}

// CHECK-LABEL: @shared_weights(
// CHECK: nn.conv
// WHY: 'shared_weights' {{.*}}: the weight is shared
func.func @shared_weights(%0: tensor<1x4x2x2xf32>) -> (tensor<1x2x2x2xf32>, tensor<1x2x2x2xf32>) {
  %1 = nn.constant <[[[[0.5]], [[0.5]]], [[[0.5]], [[0.5]]]] : tensor<2x2x1x1xf32>>
  %2 = nn.conv %0, %1 group = 2 : (tensor<1x4x2x2xf32>, tensor<2x2x1x1xf32>) -> tensor<1x2x2x2xf32>
  %3 = nn.conv %0, %1 group = 2 : (tensor<1x4x2x2xf32>, tensor<2x2x1x1xf32>) -> tensor<1x2x2x2xf32> loc("shared_weights")
  func.return %2, %3 : tensor<1x2x2x2xf32>, tensor<1x2x2x2xf32>
}
