// RUN: npuc-opt %s -p decompose-silu | filecheck %s
// RUN: npuc-opt %s -p 'decompose-silu{target=cpu}' | filecheck %s --check-prefix KEPT

// CHECK-LABEL: @matches(
// CHECK: nn.sigmoid
// CHECK: nn.mul
// CHECK: func.return
// KEPT: nn.swish
func.func @matches(%0: tensor<3x4xf32>) -> (tensor<3x4xf32>) {
  %1 = nn.swish %0 : (tensor<3x4xf32>) -> tensor<3x4xf32>
  func.return %1 : tensor<3x4xf32>
}
