// RUN: npuc-opt %s -p decompose-mish | filecheck %s
// RUN: npuc-opt %s -p 'decompose-mish{target=cpu}' | filecheck %s --check-prefix KEPT

// CHECK-LABEL: @matches(
// CHECK: nn.softplus
// CHECK: nn.tanh
// CHECK: nn.mul
// CHECK: func.return
// KEPT: nn.mish
func.func @matches(%0: tensor<3x4xf32>) -> (tensor<3x4xf32>) {
  %1 = nn.mish %0 : (tensor<3x4xf32>) -> tensor<3x4xf32>
  func.return %1 : tensor<3x4xf32>
}
