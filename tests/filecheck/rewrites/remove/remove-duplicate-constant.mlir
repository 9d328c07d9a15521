// RUN: npuc-opt %s -p remove-duplicate-constant | filecheck %s

// CHECK-LABEL: @equal(
// CHECK-NEXT: nn.constant <2.0 : tensor<f32>>
// CHECK-NEXT: nn.add {{.*}}-> tensor<3x4xf32>
// CHECK-NEXT: nn.mul {{.*}}-> tensor<3x4xf32>
// CHECK-NEXT: func.return
func.func @equal(%x: tensor<3x4xf32>) -> (tensor<3x4xf32>) {
  %0 = nn.constant <2.0 : tensor<f32>>
  %1 = nn.add %x, %0 : (tensor<3x4xf32>, tensor<f32>) -> tensor<3x4xf32>
  %2 = nn.constant <2.0 : tensor<f32>>
  %3 = nn.mul %1, %2 : (tensor<3x4xf32>, tensor<f32>) -> tensor<3x4xf32>
  func.return %3 : tensor<3x4xf32>
}

// CHECK-LABEL: @signed_zeros(
// CHECK-NEXT: nn.constant <0.0 : tensor<f32>>
// CHECK-NEXT: nn.add {{.*}}-> tensor<3x4xf32>
// CHECK-NEXT: nn.constant <-0.0 : tensor<f32>>
// CHECK-NEXT: nn.mul {{.*}}-> tensor<3x4xf32>
// CHECK-NEXT: func.return
func.func @signed_zeros(%x: tensor<3x4xf32>) -> (tensor<3x4xf32>) {
  %0 = nn.constant <0.0 : tensor<f32>>
  %1 = nn.add %x, %0 : (tensor<3x4xf32>, tensor<f32>) -> tensor<3x4xf32>
  %2 = nn.constant <-0.0 : tensor<f32>>
  %3 = nn.mul %1, %2 : (tensor<3x4xf32>, tensor<f32>) -> tensor<3x4xf32>
  func.return %3 : tensor<3x4xf32>
}

// CHECK-LABEL: @other_shape(
// CHECK-NEXT: nn.constant <2.0 : tensor<f32>>
// CHECK-NEXT: nn.add {{.*}}-> tensor<3x4xf32>
// CHECK-NEXT: nn.constant <[2.0] : tensor<1xf32>>
// CHECK-NEXT: nn.mul {{.*}}-> tensor<3x4xf32>
// CHECK-NEXT: func.return
func.func @other_shape(%x: tensor<3x4xf32>) -> (tensor<3x4xf32>) {
  %0 = nn.constant <2.0 : tensor<f32>>
  %1 = nn.add %x, %0 : (tensor<3x4xf32>, tensor<f32>) -> tensor<3x4xf32>
  %2 = nn.constant <[2.0] : tensor<1xf32>>
  %3 = nn.mul %1, %2 : (tensor<3x4xf32>, tensor<1xf32>) -> tensor<3x4xf32>
  func.return %3 : tensor<3x4xf32>
}
