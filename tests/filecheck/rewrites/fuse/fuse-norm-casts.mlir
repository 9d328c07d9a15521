// RUN: npuc-opt %s -p fuse-norm-casts | filecheck %s

// CHECK-LABEL: @exact_scale(
// CHECK: nn.rms_norm
// CHECK-NEXT: func.return
func.func @exact_scale(%0: tensor<4x4xf32>) -> (tensor<4x4xf16>) {
  %1 = nn.constant <[1.0, 2.0, 1.0, 2.0] : tensor<4xf32>>
  %2 = nn.cast %0 to = f16 : (tensor<4x4xf32>) -> tensor<4x4xf16>
  %3 = nn.cast %2 to = f32 : (tensor<4x4xf16>) -> tensor<4x4xf32>
  %4 = nn.rms_norm %3, %1 : (tensor<4x4xf32>, tensor<4xf32>) -> tensor<4x4xf32>
  %5 = nn.cast %4 to = f16 : (tensor<4x4xf32>) -> tensor<4x4xf16>
  func.return %5 : tensor<4x4xf16>
}

// CHECK-LABEL: @wide_scale(
// CHECK: nn.rms_norm
// CHECK: nn.cast
// CHECK-NEXT: func.return
func.func @wide_scale(%0: tensor<4x4xf32>) -> (tensor<4x4xf16>) {
  %1 = nn.cast %0 to = f16 : (tensor<4x4xf32>) -> tensor<4x4xf16>
  %2 = nn.cast %1 to = f32 : (tensor<4x4xf16>) -> tensor<4x4xf32>
  %3 = nn.constant <[1.1, -1.4, -0.4, -0.8] : tensor<4xf32>>
  %4 = nn.rms_norm %2, %3 : (tensor<4x4xf32>, tensor<4xf32>) -> tensor<4x4xf32>
  %5 = nn.cast %4 to = f16 : (tensor<4x4xf32>) -> tensor<4x4xf16>
  func.return %5 : tensor<4x4xf16>
}
