// RUN: npuc-opt %s -p 'decompose-attention{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @matches(
// CHECK-NOT: nn.attention
// CHECK: nn.softmax
// CHECK-NOT: nn.attention
// CHECK: func.return
func.func @matches(%0: tensor<1x4x3x2xf32>, %1: tensor<1x2x3x2xf32>, %2: tensor<1x2x3x2xf32>) -> (tensor<1x4x3x2xf32>) {
  %3 = nn.attention %0, %1, %2 is_causal = true : (tensor<1x4x3x2xf32>, tensor<1x2x3x2xf32>, tensor<1x2x3x2xf32>) -> tensor<1x4x3x2xf32>
  func.return %3 : tensor<1x4x3x2xf32>
}

// CHECK-LABEL: @unknown_rank(
// CHECK: nn.attention
// WHY: 'unknown_rank' {{.*}}: the replacement cannot be built: the rank of an operand is not known
func.func @unknown_rank(%0: tensor<*xf32>) -> (tensor<*xf32>) {
  %1 = nn.attention %0, %0, %0 : (tensor<*xf32>, tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32> loc("unknown_rank")
  func.return %1 : tensor<*xf32>
}
