// RUN: npuc-opt %s -p 'layout-merge-transposes{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @composes_in_order(
// CHECK-NEXT: nn.transpose %x perm = [1, 2, 0]
// CHECK-NEXT: func.return
func.func @composes_in_order(%x: tensor<2x3x4xf32>) -> tensor<3x4x2xf32> {
  %y = nn.transpose %x perm = [1, 0, 2] : (tensor<2x3x4xf32>) -> tensor<3x2x4xf32>
  %z = nn.transpose %y perm = [0, 2, 1] : (tensor<3x2x4xf32>) -> tensor<3x4x2xf32>
  func.return %z : tensor<3x4x2xf32>
}

// CHECK-LABEL: @default_reverses(
// CHECK-NEXT: nn.transpose %x perm = [2, 0, 1]
// CHECK-NEXT: func.return
func.func @default_reverses(%x: tensor<2x3x4xf32>) -> tensor<4x2x3xf32> {
  %y = nn.transpose %x : (tensor<2x3x4xf32>) -> tensor<4x3x2xf32>
  %z = nn.transpose %y perm = [0, 2, 1] : (tensor<4x3x2xf32>) -> tensor<4x2x3xf32>
  func.return %z : tensor<4x2x3xf32>
}

// CHECK-LABEL: @not_adjacent(
// CHECK: nn.transpose 
// WHY: 'not_adjacent' {{.*}}: operand comes from nn.relu, not nn.transpose
func.func @not_adjacent(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %y = nn.transpose %x : (tensor<2x2xf32>) -> tensor<2x2xf32>
  %r = nn.relu %y : (tensor<2x2xf32>) -> tensor<2x2xf32>
  %z = nn.transpose %r : (tensor<2x2xf32>) -> tensor<2x2xf32> loc("not_adjacent")
  func.return %z : tensor<2x2xf32>
}
