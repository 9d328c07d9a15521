// RUN: npuc-opt %s -p 'layout-drop-identity-transpose{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @identity(
// CHECK-NEXT: func.return %x
func.func @identity(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %y = nn.transpose %x perm = [0, 1] : (tensor<2x2xf32>) -> tensor<2x2xf32>
  func.return %y : tensor<2x2xf32>
}

// CHECK-LABEL: @square(
// CHECK: nn.transpose 
// WHY: 'square' {{.*}}: the transpose moves axes
func.func @square(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %y = nn.transpose %x perm = [1, 0] : (tensor<2x2xf32>) -> tensor<2x2xf32> loc("square")
  func.return %y : tensor<2x2xf32>
}
