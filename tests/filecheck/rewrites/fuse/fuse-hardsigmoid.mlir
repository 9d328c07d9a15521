// RUN: npuc-opt %s -p fuse-hardsigmoid | filecheck %s

// CHECK-LABEL: @gating(
// CHECK: nn.hard_sigmoid {{.*}}alpha = 0.16666666666666666
// CHECK: nn.mul
// CHECK-NEXT: func.return
func.func @gating(%0: tensor<4x4xf32>) -> (tensor<4x4xf32>) {
  %1 = nn.constant <3.0 : tensor<f32>>
  %2 = nn.add %0, %1 : (tensor<4x4xf32>, tensor<f32>) -> tensor<4x4xf32>
  %3 = nn.constant <0.0 : tensor<f32>>
  %4 = nn.constant <6.0 : tensor<f32>>
  %5 = nn.clip %2, %3, %4 : (tensor<4x4xf32>, tensor<f32>, tensor<f32>) -> tensor<4x4xf32>
  %6 = nn.mul %0, %5 : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  %7 = nn.constant <6.0 : tensor<f32>>
  %8 = nn.div %6, %7 : (tensor<4x4xf32>, tensor<f32>) -> tensor<4x4xf32>
  func.return %8 : tensor<4x4xf32>
}

// CHECK-LABEL: @off_centre(
// CHECK: nn.mul
// CHECK: nn.div
// CHECK-NEXT: func.return
func.func @off_centre(%0: tensor<4x4xf32>) -> (tensor<4x4xf32>) {
  %1 = nn.constant <2.0 : tensor<f32>>
  %2 = nn.add %0, %1 : (tensor<4x4xf32>, tensor<f32>) -> tensor<4x4xf32>
  %3 = nn.constant <0.0 : tensor<f32>>
  %4 = nn.constant <6.0 : tensor<f32>>
  %5 = nn.clip %2, %3, %4 : (tensor<4x4xf32>, tensor<f32>, tensor<f32>) -> tensor<4x4xf32>
  %6 = nn.mul %0, %5 : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  %7 = nn.constant <6.0 : tensor<f32>>
  %8 = nn.div %6, %7 : (tensor<4x4xf32>, tensor<f32>) -> tensor<4x4xf32>
  func.return %8 : tensor<4x4xf32>
}
