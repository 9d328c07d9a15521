// RUN: npuc-opt %s -p 'combine-conv-batchnorm{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @matches(
// CHECK: nn.conv {{.*}}module.inner = "conv-batchnorm"
// CHECK: nn.batch_norm {{.*}}module.result = "conv-batchnorm"
// CHECK: func.return
func.func @matches(%0: tensor<1x2x3x3xf32>) -> (tensor<1x2x3x3xf32>) {
  %1 = nn.constant <[[[[0.5]], [[0.5]]], [[[0.5]], [[0.5]]]] : tensor<2x2x1x1xf32>>
  %2 = nn.conv %0, %1 : (tensor<1x2x3x3xf32>, tensor<2x2x1x1xf32>) -> tensor<1x2x3x3xf32>
  %3 = nn.constant <[0.5, 0.5] : tensor<2xf32>>
  %4 = nn.constant <[0.5, 0.5] : tensor<2xf32>>
  %5 = nn.constant <[0.5, 0.5] : tensor<2xf32>>
  %6 = nn.constant <[0.5, 0.5] : tensor<2xf32>>
  %7 = nn.batch_norm %2, %3, %4, %5, %6 : (tensor<1x2x3x3xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<1x2x3x3xf32>
  func.return %7 : tensor<1x2x3x3xf32>
}

// CHECK-LABEL: @fed_statistics(
// CHECK-NOT: module.
// WHY: 'fed_statistics' {{.*}}: a statistic is not a constant
func.func @fed_statistics(%0: tensor<1x2x4x4xf32>, %1: tensor<2xf32>) -> (tensor<1x2x4x4xf32>) {
  %2 = nn.constant <[[[[0.5]], [[0.5]]], [[[0.5]], [[0.5]]]] : tensor<2x2x1x1xf32>>
  %3 = nn.conv %0, %2 : (tensor<1x2x4x4xf32>, tensor<2x2x1x1xf32>) -> tensor<1x2x4x4xf32>
  %4 = nn.batch_norm %3, %1, %1, %1, %1 : (tensor<1x2x4x4xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<1x2x4x4xf32> loc("fed_statistics")
  func.return %4 : tensor<1x2x4x4xf32>
}
