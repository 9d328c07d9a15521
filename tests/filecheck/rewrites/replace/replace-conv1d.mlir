// RUN: npuc-opt %s -p 'replace-conv1d{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @matches(
// CHECK: nn.unsqueeze
// CHECK: nn.conv
// CHECK: nn.squeeze
// CHECK: func.return
func.func @matches(%0: tensor<1x2x6xf32>) -> (tensor<1x2x4xf32>) {
  %1 = nn.constant <[[[0.5, 0.5, 0.5], [0.5, 0.5, 0.5]], [[0.5, 0.5, 0.5], [0.5, 0.5, 0.5]]] : tensor<2x2x3xf32>>
  %2 = nn.constant <[0.5, 0.5] : tensor<2xf32>>
  %3 = nn.conv %0, %1, %2 strides = [2] pads = [2, 1] : (tensor<1x2x6xf32>, tensor<2x2x3xf32>, tensor<2xf32>) -> tensor<1x2x4xf32>
  func.return %3 : tensor<1x2x4xf32>
}

// CHECK-LABEL: @volume(
// CHECK: nn.conv
// WHY: 'volume' {{.*}}: it is not 1-D
func.func @volume(%0: tensor<1x1x2x2x2xf32>) -> (tensor<1x1x2x2x2xf32>) {
  %1 = nn.constant <[[[[[0.5]]]]] : tensor<1x1x1x1x1xf32>>
  %2 = nn.conv %0, %1 : (tensor<1x1x2x2x2xf32>, tensor<1x1x1x1x1xf32>) -> tensor<1x1x2x2x2xf32> loc("volume")
  func.return %2 : tensor<1x1x2x2x2xf32>
}
