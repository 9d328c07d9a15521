// RUN: npuc-opt %s -p fuse-cast-chain | filecheck %s

// CHECK-LABEL: @widened_and_narrowed(
// CHECK-NEXT: nn.cast {{.*}} to = f16 {{.*}}-> tensor<3x4xf16>
// CHECK-NEXT: func.return
func.func @widened_and_narrowed(%x: tensor<3x4xf32>) -> (tensor<3x4xf16>) {
  %0 = nn.cast %x to = f64 : (tensor<3x4xf32>) -> tensor<3x4xf64>
  %1 = nn.cast %0 to = f16 : (tensor<3x4xf64>) -> tensor<3x4xf16>
  func.return %1 : tensor<3x4xf16>
}

// CHECK-LABEL: @through_bool(
// CHECK: nn.cast
// CHECK: nn.cast
func.func @through_bool(%x: tensor<3x4xi32>) -> (tensor<3x4xi16>) {
  %0 = nn.cast %x to = i1 : (tensor<3x4xi32>) -> tensor<3x4xi1>
  %1 = nn.cast %0 to = i16 : (tensor<3x4xi1>) -> tensor<3x4xi16>
  func.return %1 : tensor<3x4xi16>
}

// CHECK-LABEL: @through_half(
// CHECK: nn.cast
// CHECK: nn.cast
func.func @through_half(%x: tensor<3x4xf32>) -> (tensor<3x4xf32>) {
  %0 = nn.cast %x to = f16 : (tensor<3x4xf32>) -> tensor<3x4xf16>
  %1 = nn.cast %0 to = f32 : (tensor<3x4xf16>) -> tensor<3x4xf32>
  func.return %1 : tensor<3x4xf32>
}
