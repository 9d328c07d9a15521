// RUN: npuc-opt %s -p 'replace-batchnorm-with-conv{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @matches(
// CHECK: nn.conv
// CHECK: func.return
func.func @matches(%0: tensor<2x3x4x4xf32>) -> (tensor<2x3x4x4xf32>) {
  %1 = nn.constant <[0.5, 0.5, 0.5] : tensor<3xf32>>
  %2 = nn.constant <[0.5, 0.5, 0.5] : tensor<3xf32>>
  %3 = nn.constant <[0.5, 0.5, 0.5] : tensor<3xf32>>
  %4 = nn.constant <[0.5, 0.5, 0.5] : tensor<3xf32>>
  %5 = nn.batch_norm %0, %1, %2, %3, %4 : (tensor<2x3x4x4xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>) -> tensor<2x3x4x4xf32>
  func.return %5 : tensor<2x3x4x4xf32>
}

// CHECK-LABEL: @matrix(
// CHECK: nn.batch_norm
// WHY: 'matrix' {{.*}}: there is no spatial axis
func.func @matrix(%0: tensor<3x2xf32>) -> (tensor<3x2xf32>) {
  %1 = nn.constant <[0.5, 0.5] : tensor<2xf32>>
  %2 = nn.constant <[0.5, 0.5] : tensor<2xf32>>
  %3 = nn.constant <[0.5, 0.5] : tensor<2xf32>>
  %4 = nn.constant <[0.5, 0.5] : tensor<2xf32>>
  %5 = nn.batch_norm %0, %1, %2, %3, %4 : (tensor<3x2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<3x2xf32> loc("matrix")
  func.return %5 : tensor<3x2xf32>
}
