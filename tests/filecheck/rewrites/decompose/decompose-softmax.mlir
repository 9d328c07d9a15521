// RUN: npuc-opt %s -p decompose-softmax | filecheck %s
// RUN: npuc-opt %s -p 'decompose-softmax{target=cpu}' | filecheck %s --check-prefix KEPT

// CHECK-LABEL: @matches(
// CHECK: nn.reduce_max
// CHECK: nn.sub
// CHECK: nn.exp
// CHECK: nn.reduce_sum
// CHECK: nn.div
// CHECK: func.return
// KEPT: nn.softmax
func.func @matches(%0: tensor<3x4xf32>) -> (tensor<3x4xf32>) {
  %1 = nn.softmax %0 : (tensor<3x4xf32>) -> tensor<3x4xf32>
  func.return %1 : tensor<3x4xf32>
}
