// RUN: npuc-opt %s -p decompose-hardswish | filecheck %s
// RUN: npuc-opt %s -p 'decompose-hardswish{target=cpu}' | filecheck %s --check-prefix KEPT

// CHECK-LABEL: @matches(
// CHECK: nn.mul
// CHECK: nn.add
// CHECK: nn.clip
// CHECK: nn.mul
// CHECK: func.return
// KEPT: nn.hard_swish
func.func @matches(%0: tensor<3x4xf32>) -> (tensor<3x4xf32>) {
  %1 = nn.hard_swish %0 : (tensor<3x4xf32>) -> tensor<3x4xf32>
  func.return %1 : tensor<3x4xf32>
}
