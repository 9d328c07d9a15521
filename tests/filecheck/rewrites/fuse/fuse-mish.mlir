// RUN: npuc-opt %s -p fuse-mish | filecheck %s

// CHECK-LABEL: @spelled_softplus(
// CHECK: nn.mish
// CHECK-NEXT: func.return
func.func @spelled_softplus(%0: tensor<4x4xf32>) -> (tensor<4x4xf32>) {
  %1 = nn.exp %0 : (tensor<4x4xf32>) -> tensor<4x4xf32>
  %2 = nn.constant <1.0 : tensor<f32>>
  %3 = nn.add %1, %2 : (tensor<4x4xf32>, tensor<f32>) -> tensor<4x4xf32>
  %4 = nn.log %3 : (tensor<4x4xf32>) -> tensor<4x4xf32>
  %5 = nn.tanh %4 : (tensor<4x4xf32>) -> tensor<4x4xf32>
  %6 = nn.mul %0, %5 : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  func.return %6 : tensor<4x4xf32>
}

// CHECK-LABEL: @other_value(
// CHECK: nn.tanh
// CHECK: nn.mul
// CHECK-NEXT: func.return
func.func @other_value(%0: tensor<4x4xf32>, %1: tensor<4x4xf32>) -> (tensor<4x4xf32>) {
  %2 = nn.softplus %1 : (tensor<4x4xf32>) -> tensor<4x4xf32>
  %3 = nn.tanh %2 : (tensor<4x4xf32>) -> tensor<4x4xf32>
  %4 = nn.mul %0, %3 : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  func.return %4 : tensor<4x4xf32>
}
