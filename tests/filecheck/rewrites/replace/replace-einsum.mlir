// RUN: npuc-opt %s -p 'replace-einsum{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @matches(
// CHECK: nn.reshape
// CHECK: nn.reshape
// CHECK: nn.matmul
// CHECK: nn.reshape
// CHECK: nn.transpose
// CHECK: func.return
func.func @matches(%0: tensor<2x3x2x4xf32>, %1: tensor<2x4x5xf32>) -> (tensor<5x2x3xf32>) {
  %2 = nn.einsum %0, %1 equation = "...hd,hde->e..." : (tensor<2x3x2x4xf32>, tensor<2x4x5xf32>) -> tensor<5x2x3xf32>
  func.return %2 : tensor<5x2x3xf32>
}

// CHECK-LABEL: @diagonal(
// CHECK: nn.einsum
// WHY: 'diagonal' {{.*}}: a label is repeated within an operand
func.func @diagonal(%0: tensor<3x3xf32>) -> (tensor<3xf32>) {
  %1 = nn.einsum %0 equation = "ii->i" : (tensor<3x3xf32>) -> tensor<3xf32> loc("diagonal")
  func.return %1 : tensor<3xf32>
}

// CHECK-LABEL: @broadcast_sum(
// CHECK: nn.expand {{.*}} -> tensor<2x3xf32>
// CHECK-NEXT: nn.matmul
func.func @broadcast_sum(%0: tensor<2x1xf32>, %1: tensor<3x2xf32>) -> (tensor<2x2xf32>) {
  %2 = nn.einsum %0, %1 equation = "ij,jk" : (tensor<2x1xf32>, tensor<3x2xf32>) -> tensor<2x2xf32> loc("broadcast_sum")
  func.return %2 : tensor<2x2xf32>
}
