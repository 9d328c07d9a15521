// RUN: npuc-opt %s -p fuse-matmul-transpose | filecheck %s

// CHECK-LABEL: @first_operand(
// CHECK-NEXT: nn.gemm {{.*}} transA = true {{.*}}-> tensor<4x4xf32>
// CHECK-NEXT: func.return
func.func @first_operand(%x: tensor<3x4xf32>, %y: tensor<3x4xf32>) -> (tensor<4x4xf32>) {
  %0 = nn.transpose %x perm = [1, 0] : (tensor<3x4xf32>) -> tensor<4x3xf32>
  %1 = nn.matmul %0, %y : (tensor<4x3xf32>, tensor<3x4xf32>) -> tensor<4x4xf32>
  func.return %1 : tensor<4x4xf32>
}

// CHECK-LABEL: @identity_order(
// CHECK: nn.transpose
// CHECK: nn.matmul
func.func @identity_order(%x: tensor<4x4xf32>) -> (tensor<4x4xf32>) {
  %0 = nn.transpose %x perm = [0, 1] : (tensor<4x4xf32>) -> tensor<4x4xf32>
  %1 = nn.matmul %0, %x : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  func.return %1 : tensor<4x4xf32>
}

// CHECK-LABEL: @batches(
// CHECK: nn.transpose
// CHECK: nn.matmul
func.func @batches(%x: tensor<2x3x4xf32>) -> (tensor<2x4x4xf32>) {
  %0 = nn.transpose %x perm = [0, 2, 1] : (tensor<2x3x4xf32>) -> tensor<2x4x3xf32>
  %1 = nn.matmul %0, %x : (tensor<2x4x3xf32>, tensor<2x3x4xf32>) -> tensor<2x4x4xf32>
  func.return %1 : tensor<2x4x4xf32>
}
