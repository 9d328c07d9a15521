// RUN: npuc-opt %s -p fuse-clamp-chain | filecheck %s

// CHECK-LABEL: @relu_then_min(
// CHECK-NEXT: nn.constant <0.0 : tensor<f32>>
// CHECK-NEXT: nn.constant <0.5 : tensor<f32>>
// CHECK-NEXT: nn.clip {{.*}}-> tensor<3x4xf32>
// CHECK-NEXT: func.return
func.func @relu_then_min(%x: tensor<3x4xf32>) -> (tensor<3x4xf32>) {
  %0 = nn.relu %x : (tensor<3x4xf32>) -> tensor<3x4xf32>
  %1 = nn.constant <0.5 : tensor<f32>>
  %2 = nn.min %0, %1 : (tensor<3x4xf32>, tensor<f32>) -> tensor<3x4xf32>
  func.return %2 : tensor<3x4xf32>
}

// CHECK-LABEL: @disjoint(
// CHECK-NEXT: nn.constant <-1.0 : tensor<f32>>
// CHECK-NEXT: nn.constant <-1.0 : tensor<f32>>
// CHECK-NEXT: nn.clip {{.*}}-> tensor<3x4xf32>
// CHECK-NEXT: func.return
func.func @disjoint(%x: tensor<3x4xf32>) -> (tensor<3x4xf32>) {
  %0 = nn.constant <1.0 : tensor<f32>>
  %1 = nn.max %x, %0 : (tensor<3x4xf32>, tensor<f32>) -> tensor<3x4xf32>
  %2 = nn.constant <-1.0 : tensor<f32>>
  %3 = nn.min %1, %2 : (tensor<3x4xf32>, tensor<f32>) -> tensor<3x4xf32>
  func.return %3 : tensor<3x4xf32>
}

// CHECK-LABEL: @vector_bound(
// CHECK: nn.relu
// CHECK: nn.min
func.func @vector_bound(%x: tensor<3x4xf32>) -> (tensor<3x4xf32>) {
  %0 = nn.relu %x : (tensor<3x4xf32>) -> tensor<3x4xf32>
  %1 = nn.constant <[1.0, 2.0, 3.0, 4.0] : tensor<4xf32>>
  %2 = nn.min %0, %1 : (tensor<3x4xf32>, tensor<4xf32>) -> tensor<3x4xf32>
  func.return %2 : tensor<3x4xf32>
}
