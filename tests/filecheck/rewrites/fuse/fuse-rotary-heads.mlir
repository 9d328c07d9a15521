// RUN: npuc-opt %s -p fuse-rotary-heads | filecheck %s

// CHECK-LABEL: @split(
// CHECK: nn.rotary_embedding {{.*}}num_heads = 2
// CHECK: nn.reshape
// CHECK: nn.transpose {{.*}}perm = [0, 2, 1, 3]
// CHECK-NEXT: func.return
func.func @split(%0: tensor<2x3x8xf32>, %1: tensor<2x3x2xf32>) -> (tensor<2x2x3x4xf32>) {
  %2 = nn.constant <[0, 0, 2, 4] : tensor<4xi64>>
  %3 = nn.reshape %0, %2 : (tensor<2x3x8xf32>, tensor<4xi64>) -> tensor<2x3x2x4xf32>
  %4 = nn.transpose %3 perm = [0, 2, 1, 3] : (tensor<2x3x2x4xf32>) -> tensor<2x2x3x4xf32>
  %5 = nn.rotary_embedding %4, %1, %1 : (tensor<2x2x3x4xf32>, tensor<2x3x2xf32>, tensor<2x3x2xf32>) -> tensor<2x2x3x4xf32>
  func.return %5 : tensor<2x2x3x4xf32>
}

// CHECK-LABEL: @other_transpose(
// CHECK: nn.transpose
// CHECK: nn.rotary_embedding
// CHECK-NEXT: func.return
func.func @other_transpose(%0: tensor<2x3x4x2xf32>, %1: tensor<2x3x2xf32>) -> (tensor<2x2x3x4xf32>) {
  %2 = nn.transpose %0 perm = [0, 3, 1, 2] : (tensor<2x3x4x2xf32>) -> tensor<2x2x3x4xf32>
  %3 = nn.rotary_embedding %2, %1, %1 : (tensor<2x2x3x4xf32>, tensor<2x3x2xf32>, tensor<2x3x2xf32>) -> tensor<2x2x3x4xf32>
  func.return %3 : tensor<2x2x3x4xf32>
}
