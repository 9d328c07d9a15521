// RUN: npuc-opt %s -p 'decompose-batchnorm{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @matches(
// CHECK: nn.reshape
// CHECK: nn.mul
// CHECK: nn.reshape
// CHECK: nn.add
// CHECK: func.return
func.func @matches(%0: tensor<2x3x4xf32>) -> (tensor<2x3x4xf32>) {
  %1 = nn.constant <[0.5, 0.5, 0.5] : tensor<3xf32>>
  %2 = nn.constant <[0.5, 0.5, 0.5] : tensor<3xf32>>
  %3 = nn.constant <[0.5, 0.5, 0.5] : tensor<3xf32>>
  %4 = nn.constant <[0.5, 0.5, 0.5] : tensor<3xf32>>
  %5 = nn.batch_norm %0, %1, %2, %3, %4 : (tensor<2x3x4xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>) -> tensor<2x3x4xf32>
  func.return %5 : tensor<2x3x4xf32>
}

// CHECK-LABEL: @fed_statistics(
// CHECK: nn.batch_norm
// WHY: 'fed_statistics' {{.*}}: a statistic is not a constant
func.func @fed_statistics(%0: tensor<1x2x4x4xf32>, %1: tensor<2xf32>) -> (tensor<1x2x4x4xf32>) {
  %2 = nn.batch_norm %0, %1, %1, %1, %1 : (tensor<1x2x4x4xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<1x2x4x4xf32> loc("fed_statistics")
  func.return %2 : tensor<1x2x4x4xf32>
}
