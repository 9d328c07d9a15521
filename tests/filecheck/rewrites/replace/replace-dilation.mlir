// RUN: npuc-opt %s -p 'replace-dilation{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @matches(
// CHECK: nn.conv
// CHECK: func.return
func.func @matches(%0: tensor<1x2x5x5xf32>) -> (tensor<1x1x2x3xf32>) {
  %1 = nn.constant <[[[[0.5, 0.5], [0.5, 0.5]], [[0.5, 0.5], [0.5, 0.5]]]] : tensor<1x2x2x2xf32>>
  %2 = nn.conv %0, %1 dilations = [3, 2] : (tensor<1x2x5x5xf32>, tensor<1x2x2x2xf32>) -> tensor<1x1x2x3xf32>
  func.return %2 : tensor<1x1x2x3xf32>
}

// CHECK-LABEL: @shared_weights(
// CHECK: nn.conv
// WHY: 'shared_weights' {{.*}}: the weight is shared
func.func @shared_weights(%0: tensor<1x2x4x4xf32>) -> (tensor<1x1x2x2xf32>, tensor<1x1x2x2xf32>) {
  %1 = nn.constant <[[[[0.5, 0.5], [0.5, 0.5]], [[0.5, 0.5], [0.5, 0.5]]]] : tensor<1x2x2x2xf32>>
  %2 = nn.conv %0, %1 dilations = [2, 2] : (tensor<1x2x4x4xf32>, tensor<1x2x2x2xf32>) -> tensor<1x1x2x2xf32>
  %3 = nn.conv %0, %1 dilations = [2, 2] : (tensor<1x2x4x4xf32>, tensor<1x2x2x2xf32>) -> tensor<1x1x2x2xf32> loc("shared_weights")
  func.return %2, %3 : tensor<1x1x2x2xf32>, tensor<1x1x2x2xf32>
}
