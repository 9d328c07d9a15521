// RUN: npuc-opt %s -p decompose-gelu | filecheck %s
// RUN: npuc-opt %s -p 'decompose-gelu{target=cpu}' | filecheck %s --check-prefix KEPT

// CHECK-LABEL: @matches(
// CHECK: nn.mul
// CHECK: nn.mul
// CHECK: nn.erf
// CHECK: nn.add
// CHECK: nn.mul
// CHECK: func.return
// KEPT: nn.gelu
func.func @matches(%0: tensor<3x4xf32>) -> (tensor<3x4xf32>) {
  %1 = nn.gelu %0 : (tensor<3x4xf32>) -> tensor<3x4xf32>
  func.return %1 : tensor<3x4xf32>
}
