// RUN: npuc-opt %s -p fuse-gelu | filecheck %s

// CHECK-LABEL: @erf(
// CHECK: nn.gelu
// CHECK-NEXT: func.return
func.func @erf(%0: tensor<4x4xf32>) -> (tensor<4x4xf32>) {
  %1 = nn.constant <1.4142135 : tensor<f32>>
  %2 = nn.div %0, %1 : (tensor<4x4xf32>, tensor<f32>) -> tensor<4x4xf32>
  %3 = nn.erf %2 : (tensor<4x4xf32>) -> tensor<4x4xf32>
  %4 = nn.constant <1.0 : tensor<f32>>
  %5 = nn.add %3, %4 : (tensor<4x4xf32>, tensor<f32>) -> tensor<4x4xf32>
  %6 = nn.mul %0, %5 : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  %7 = nn.constant <0.5 : tensor<f32>>
  %8 = nn.mul %6, %7 : (tensor<4x4xf32>, tensor<f32>) -> tensor<4x4xf32>
  func.return %8 : tensor<4x4xf32>
}

// CHECK-LABEL: @tanh(
// CHECK: nn.gelu {{.*}}approximate = "tanh"
// CHECK-NEXT: func.return
func.func @tanh(%0: tensor<4x4xf32>) -> (tensor<4x4xf32>) {
  %1 = nn.constant <0.5 : tensor<f32>>
  %2 = nn.mul %0, %1 : (tensor<4x4xf32>, tensor<f32>) -> tensor<4x4xf32>
  %3 = nn.constant <3.0 : tensor<f32>>
  %4 = nn.pow %0, %3 : (tensor<4x4xf32>, tensor<f32>) -> tensor<4x4xf32>
  %5 = nn.constant <0.044715 : tensor<f32>>
  %6 = nn.mul %4, %5 : (tensor<4x4xf32>, tensor<f32>) -> tensor<4x4xf32>
  %7 = nn.add %0, %6 : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  %8 = nn.constant <0.7978846 : tensor<f32>>
  %9 = nn.mul %7, %8 : (tensor<4x4xf32>, tensor<f32>) -> tensor<4x4xf32>
  %10 = nn.tanh %9 : (tensor<4x4xf32>) -> tensor<4x4xf32>
  %11 = nn.constant <1.0 : tensor<f32>>
  %12 = nn.add %10, %11 : (tensor<4x4xf32>, tensor<f32>) -> tensor<4x4xf32>
  %13 = nn.mul %2, %12 : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  func.return %13 : tensor<4x4xf32>
}

// CHECK-LABEL: @other_constant(
// CHECK: nn.mul
// CHECK: nn.mul
// CHECK-NEXT: func.return
func.func @other_constant(%0: tensor<4x4xf32>) -> (tensor<4x4xf32>) {
  %1 = nn.constant <1.41 : tensor<f32>>
  %2 = nn.div %0, %1 : (tensor<4x4xf32>, tensor<f32>) -> tensor<4x4xf32>
  %3 = nn.erf %2 : (tensor<4x4xf32>) -> tensor<4x4xf32>
  %4 = nn.constant <1.0 : tensor<f32>>
  %5 = nn.add %3, %4 : (tensor<4x4xf32>, tensor<f32>) -> tensor<4x4xf32>
  %6 = nn.mul %0, %5 : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  %7 = nn.constant <0.5 : tensor<f32>>
  %8 = nn.mul %6, %7 : (tensor<4x4xf32>, tensor<f32>) -> tensor<4x4xf32>
  func.return %8 : tensor<4x4xf32>
}
