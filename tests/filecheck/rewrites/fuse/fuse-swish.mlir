// RUN: npuc-opt %s -p fuse-swish | filecheck %s

// CHECK-LABEL: @quick_gelu(
// CHECK: nn.swish {{.*}}alpha = 1.7020000219345093
// CHECK-NEXT: func.return
func.func @quick_gelu(%0: tensor<4x4xf32>) -> (tensor<4x4xf32>) {
  %1 = nn.constant <1.702 : tensor<f32>>
  %2 = nn.mul %0, %1 : (tensor<4x4xf32>, tensor<f32>) -> tensor<4x4xf32>
  %3 = nn.sigmoid %2 : (tensor<4x4xf32>) -> tensor<4x4xf32>
  %4 = nn.mul %3, %0 : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  func.return %4 : tensor<4x4xf32>
}

// CHECK-LABEL: @other_value(
// CHECK: nn.sigmoid
// CHECK: nn.mul
// CHECK-NEXT: func.return
func.func @other_value(%0: tensor<4x4xf32>, %1: tensor<4x4xf32>) -> (tensor<4x4xf32>) {
  %2 = nn.sigmoid %1 : (tensor<4x4xf32>) -> tensor<4x4xf32>
  %3 = nn.mul %0, %2 : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  func.return %3 : tensor<4x4xf32>
}
