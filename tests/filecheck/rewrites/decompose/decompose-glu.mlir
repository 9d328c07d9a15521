// RUN: npuc-opt %s -p decompose-glu | filecheck %s
// RUN: npuc-opt %s -p 'decompose-glu{target=cpu}' | filecheck %s --check-prefix KEPT

// CHECK-LABEL: @matches(
// CHECK: nn.split
// CHECK: nn.sigmoid
// CHECK: nn.mul
// CHECK: func.return
// KEPT: nn.glu
func.func @matches(%0: tensor<3x4xf32>) -> (tensor<3x2xf32>) {
  %1 = nn.glu %0 : (tensor<3x4xf32>) -> tensor<3x2xf32>
  func.return %1 : tensor<3x2xf32>
}
