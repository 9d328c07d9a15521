// RUN: npuc-opt %s -p fuse-hardswish | filecheck %s

// CHECK-LABEL: @one_sixth(
// CHECK: nn.hard_swish
// CHECK-NEXT: func.return
func.func @one_sixth(%0: tensor<4x4xf32>) -> (tensor<4x4xf32>) {
  %1 = nn.hard_sigmoid %0 alpha = 0.16666667 : (tensor<4x4xf32>) -> tensor<4x4xf32>
  %2 = nn.mul %1, %0 : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  func.return %2 : tensor<4x4xf32>
}

// CHECK-LABEL: @default_alpha(
// CHECK: nn.hard_sigmoid
// CHECK: nn.mul
// CHECK-NEXT: func.return
func.func @default_alpha(%0: tensor<4x4xf32>) -> (tensor<4x4xf32>) {
  %1 = nn.hard_sigmoid %0 : (tensor<4x4xf32>) -> tensor<4x4xf32>
  %2 = nn.mul %0, %1 : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  func.return %2 : tensor<4x4xf32>
}
