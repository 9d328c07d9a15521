// RUN: npuc-opt %s -p 'replace-auto-pad{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @matches(
// CHECK: nn.conv
// CHECK: func.return
func.func @matches(%0: tensor<1x1x4x4xf32>) -> (tensor<1x1x4x2xf32>) {
  %1 = nn.constant <[[[[0.5, 0.5, 0.5], [0.5, 0.5, 0.5]]]] : tensor<1x1x2x3xf32>>
  %2 = nn.conv %0, %1 strides = [1, 2] auto_pad = "SAME_LOWER" : (tensor<1x1x4x4xf32>, tensor<1x1x2x3xf32>) -> tensor<1x1x4x2xf32>
  func.return %2 : tensor<1x1x4x2xf32>
}

// CHECK-LABEL: @unknown_extent(
// CHECK: nn.conv
// WHY: 'unknown_extent' {{.*}}: the window depends on an unknown extent
func.func @unknown_extent(%0: tensor<1x2x?x4xf32>) -> (tensor<1x1x?x?xf32>) {
  %1 = nn.constant <[[[[0.5, 0.5], [0.5, 0.5]], [[0.5, 0.5], [0.5, 0.5]]]] : tensor<1x2x2x2xf32>>
  %2 = nn.conv %0, %1 strides = [2, 2] auto_pad = "SAME_UPPER" : (tensor<1x2x?x4xf32>, tensor<1x2x2x2xf32>) -> tensor<1x1x?x?xf32> loc("unknown_extent")
  func.return %2 : tensor<1x1x?x?xf32>
}
