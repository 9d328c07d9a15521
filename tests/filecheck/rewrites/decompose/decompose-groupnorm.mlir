// RUN: npuc-opt %s -p 'decompose-groupnorm{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @matches(
// CHECK: nn.reshape
// CHECK: nn.reduce_mean
// CHECK: nn.sub
// CHECK: nn.mul
// CHECK: nn.reduce_mean
// CHECK: nn.add
// CHECK: nn.sqrt
// CHECK: nn.reciprocal
// CHECK: nn.mul
// CHECK: nn.reshape
// CHECK: nn.reshape
// CHECK: nn.mul
// CHECK: nn.reshape
// CHECK: nn.add
// CHECK: func.return
func.func @matches(%0: tensor<2x4x3x3xf32>) -> (tensor<2x4x3x3xf32>) {
  %1 = nn.constant <[0.5, 0.5, 0.5, 0.5] : tensor<4xf32>>
  %2 = nn.constant <[0.5, 0.5, 0.5, 0.5] : tensor<4xf32>>
  %3 = nn.group_norm %0, %1, %2 num_groups = 2 : (tensor<2x4x3x3xf32>, tensor<4xf32>, tensor<4xf32>) -> tensor<2x4x3x3xf32>
  func.return %3 : tensor<2x4x3x3xf32>
}

// CHECK-LABEL: @unknown_rank(
// CHECK: nn.instance_norm
// WHY: 'unknown_rank' {{.*}}: the replacement cannot be built: the rank of an operand is not known
func.func @unknown_rank(%0: tensor<*xf32>) -> (tensor<*xf32>) {
  %1 = nn.constant <[0.5, 0.5] : tensor<2xf32>>
  %2 = nn.constant <[0.5, 0.5] : tensor<2xf32>>
  %3 = nn.instance_norm %0, %1, %2 : (tensor<*xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<*xf32> loc("unknown_rank")
  func.return %3 : tensor<*xf32>
}
