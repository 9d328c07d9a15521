// RUN: npuc-opt %s -p remove-noop-cast | filecheck %s

// CHECK-LABEL: @same_type(
// CHECK-NEXT: func.return
func.func @same_type(%x: tensor<3x4xf32>) -> (tensor<3x4xf32>) {
  %0 = nn.cast %x to = f32 : (tensor<3x4xf32>) -> tensor<3x4xf32>
  func.return %0 : tensor<3x4xf32>
}

// CHECK-LABEL: @other_type(
// CHECK: nn.cast
func.func @other_type(%x: tensor<3x4xf32>) -> (tensor<3x4xf16>) {
  %0 = nn.cast %x to = f16 : (tensor<3x4xf32>) -> tensor<3x4xf16>
  func.return %0 : tensor<3x4xf16>
}
