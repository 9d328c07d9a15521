// RUN: npuc-opt %s -p fuse-norm-affine | filecheck %s

// CHECK-LABEL: @scale_and_shift(
// CHECK: nn.layer_norm
// CHECK-NEXT: func.return
func.func @scale_and_shift(%0: tensor<4x4xf32>) -> (tensor<4x4xf32>) {
  %1 = nn.constant <[1.1, -1.4, -0.4, -0.8] : tensor<4xf32>>
  %2 = nn.layer_norm %0, %1 : (tensor<4x4xf32>, tensor<4xf32>) -> tensor<4x4xf32>
  %3 = nn.constant <[0.6, -0.1, 0.1, -0.0] : tensor<4xf32>>
  %4 = nn.mul %3, %2 : (tensor<4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  %5 = nn.constant <[-0.2, 1.2, 0.8, -1.4] : tensor<4xf32>>
  %6 = nn.add %4, %5 : (tensor<4x4xf32>, tensor<4xf32>) -> tensor<4x4xf32>
  func.return %6 : tensor<4x4xf32>
}

// CHECK-LABEL: @per_row(
// CHECK: nn.layer_norm
// CHECK: nn.mul
// CHECK-NEXT: func.return
func.func @per_row(%0: tensor<4x4xf32>) -> (tensor<4x4xf32>) {
  %1 = nn.constant <[1.1, -1.4, -0.4, -0.8] : tensor<4xf32>>
  %2 = nn.layer_norm %0, %1 : (tensor<4x4xf32>, tensor<4xf32>) -> tensor<4x4xf32>
  %3 = nn.constant <[[0.6], [-0.1], [0.1], [-0.0]] : tensor<4x1xf32>>
  %4 = nn.mul %2, %3 : (tensor<4x4xf32>, tensor<4x1xf32>) -> tensor<4x4xf32>
  func.return %4 : tensor<4x4xf32>
}
