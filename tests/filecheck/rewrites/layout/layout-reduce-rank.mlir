// RUN: npuc-opt %s -p 'layout-reduce-rank{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @matches(
// CHECK: nn.reshape
// CHECK: nn.reshape
// CHECK: nn.add
// CHECK: nn.reshape
// CHECK: nn.reshape
// CHECK: nn.transpose
// CHECK: nn.reshape
// CHECK: func.return
func.func @matches(%0: tensor<2x2x3x2x2xf32>, %1: tensor<3x1x1xf32>) -> (tensor<2x3x2x2x2xf32>) {
  %2 = nn.add %0, %1 : (tensor<2x2x3x2x2xf32>, tensor<3x1x1xf32>) -> tensor<2x2x3x2x2xf32>
  %3 = nn.transpose %2 perm = [0, 2, 1, 3, 4] : (tensor<2x2x3x2x2xf32>) -> tensor<2x3x2x2x2xf32>
  func.return %3 : tensor<2x3x2x2x2xf32>
}

// CHECK-LABEL: @reversed(
// CHECK: nn.transpose
// WHY: 'reversed' {{.*}}: no axes can be merged
func.func @reversed(%0: tensor<2x2x2x2x2xf32>) -> (tensor<2x2x2x2x2xf32>) {
  %1 = nn.transpose %0 : (tensor<2x2x2x2x2xf32>) -> tensor<2x2x2x2x2xf32> loc("reversed")
  func.return %1 : tensor<2x2x2x2x2xf32>
}
