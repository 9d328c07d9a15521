// RUN: npuc-opt %s -p 'layout-propagate-elementwise{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @both_transposed(
// CHECK-NEXT: nn.add %x, %z
// CHECK-NEXT: nn.transpose
// CHECK-NEXT: func.return
func.func @both_transposed(%x: tensor<2x3xf32>, %z: tensor<2x3xf32>) -> tensor<3x2xf32> {
  %t = nn.transpose %x perm = [1, 0] : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %u = nn.transpose %z perm = [1, 0] : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %y = nn.add %t, %u : (tensor<3x2xf32>, tensor<3x2xf32>) -> tensor<3x2xf32>
  func.return %y : tensor<3x2xf32>
}

// CHECK-LABEL: @constant_operand(
// CHECK-NEXT: nn.constant {{.*}} : tensor<2x1xf32>>
// CHECK-NEXT: nn.mul %x
// CHECK-NEXT: nn.transpose
func.func @constant_operand(%x: tensor<2x3xf32>) -> tensor<3x2xf32> {
  %t = nn.transpose %x perm = [1, 0] : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %c = nn.constant <[1.0, 2.0] : tensor<2xf32>>
  %y = nn.mul %t, %c : (tensor<3x2xf32>, tensor<2xf32>) -> tensor<3x2xf32>
  func.return %y : tensor<3x2xf32>
}

// CHECK-LABEL: @one_transposed(
// CHECK: nn.add %t, %z
// WHY: 'one_transposed' {{.*}}: no operand is a kernel's transposed result
func.func @one_transposed(%x: tensor<2x3xf32>, %z: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %t = nn.transpose %x perm = [1, 0] : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %y = nn.add %t, %z : (tensor<3x2xf32>, tensor<3x2xf32>) -> tensor<3x2xf32> loc("one_transposed")
  func.return %y : tensor<3x2xf32>
}
