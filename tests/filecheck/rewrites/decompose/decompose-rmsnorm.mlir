// RUN: npuc-opt %s -p 'decompose-rmsnorm{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @matches(
// CHECK: nn.mul
// CHECK: nn.reduce_mean
// CHECK: nn.add
// CHECK: nn.sqrt
// CHECK: nn.reciprocal
// CHECK: nn.mul
// CHECK: nn.mul
// CHECK: func.return
func.func @matches(%0: tensor<3x4xf32>) -> (tensor<3x4xf32>) {
  %1 = nn.constant <[0.5, 0.5, 0.5, 0.5] : tensor<4xf32>>
  %2 = nn.rms_norm %0, %1 : (tensor<3x4xf32>, tensor<4xf32>) -> tensor<3x4xf32>
  func.return %2 : tensor<3x4xf32>
}

// CHECK-LABEL: @unknown_rank(
// CHECK: nn.rms_norm
// WHY: 'unknown_rank' {{.*}}: the replacement cannot be built: the rank of an operand is not known
func.func @unknown_rank(%0: tensor<*xf32>) -> (tensor<*xf32>) {
  %1 = nn.constant <[0.5, 0.5, 0.5, 0.5] : tensor<4xf32>>
  %2 = nn.rms_norm %0, %1 axis = 1 : (tensor<*xf32>, tensor<4xf32>) -> tensor<*xf32> loc("unknown_rank")
  func.return %2 : tensor<*xf32>
}
