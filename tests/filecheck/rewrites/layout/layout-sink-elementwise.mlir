// RUN: npuc-opt %s -p layout-sink-elementwise | filecheck %s

// CHECK-LABEL: @constant(
// CHECK-NEXT: nn.constant <{{\[\[}}[1.0], [2.0]], {{\[\[}}3.0], [4.0]]] : tensor<2x2x1xf32>>
// CHECK-NEXT: nn.add {{.*}}-> tensor<2x2x2xf32>
// CHECK-NEXT: nn.transpose {{.*}} perm = [2, 0, 1] {{.*}}-> tensor<2x2x2xf32>
// CHECK-NEXT: nn.transpose {{.*}} perm = [1, 2, 0] {{.*}}-> tensor<2x2x2xf32>
// CHECK-NEXT: func.return
func.func @constant(%x: tensor<2x2x2xf32>) -> (tensor<2x2x2xf32>) {
  %0 = nn.transpose %x perm = [2, 0, 1] : (tensor<2x2x2xf32>) -> tensor<2x2x2xf32>
  %1 = nn.constant <[[1.0, 2.0], [3.0, 4.0]] : tensor<2x2xf32>>
  %2 = nn.add %0, %1 : (tensor<2x2x2xf32>, tensor<2x2xf32>) -> tensor<2x2x2xf32>
  %3 = nn.transpose %2 perm = [1, 2, 0] : (tensor<2x2x2xf32>) -> tensor<2x2x2xf32>
  func.return %3 : tensor<2x2x2xf32>
}

// CHECK-LABEL: @shared_operand(
// CHECK-NEXT: nn.sigmoid {{.*}}-> tensor<3x4xf32>
// CHECK-NEXT: nn.mul {{.*}}-> tensor<3x4xf32>
// CHECK-NEXT: nn.transpose {{.*}} perm = [1, 0] {{.*}}-> tensor<4x3xf32>
// CHECK-NEXT: nn.transpose {{.*}} perm = [1, 0] {{.*}}-> tensor<3x4xf32>
// CHECK-NEXT: func.return
func.func @shared_operand(%x: tensor<3x4xf32>) -> (tensor<3x4xf32>) {
  %0 = nn.transpose %x perm = [1, 0] : (tensor<3x4xf32>) -> tensor<4x3xf32>
  %1 = nn.sigmoid %0 : (tensor<4x3xf32>) -> tensor<4x3xf32>
  %2 = nn.mul %0, %1 : (tensor<4x3xf32>, tensor<4x3xf32>) -> tensor<4x3xf32>
  %3 = nn.transpose %2 perm = [1, 0] : (tensor<4x3xf32>) -> tensor<3x4xf32>
  func.return %3 : tensor<3x4xf32>
}

// CHECK-LABEL: @nothing_to_meet(
// CHECK: nn.transpose
// CHECK: nn.relu
func.func @nothing_to_meet(%x: tensor<3x4xf32>) -> (tensor<4x3xf32>) {
  %0 = nn.transpose %x perm = [1, 0] : (tensor<3x4xf32>) -> tensor<4x3xf32>
  %1 = nn.relu %0 : (tensor<4x3xf32>) -> tensor<4x3xf32>
  func.return %1 : tensor<4x3xf32>
}

// CHECK-LABEL: @other_layout(
// CHECK: nn.transpose
// CHECK: nn.add
// CHECK: nn.transpose
func.func @other_layout(%x: tensor<3x3xf32>) -> (tensor<3x3xf32>) {
  %0 = nn.transpose %x perm = [1, 0] : (tensor<3x3xf32>) -> tensor<3x3xf32>
  %1 = nn.add %0, %x : (tensor<3x3xf32>, tensor<3x3xf32>) -> tensor<3x3xf32>
  %2 = nn.transpose %1 perm = [1, 0] : (tensor<3x3xf32>) -> tensor<3x3xf32>
  func.return %2 : tensor<3x3xf32>
}
