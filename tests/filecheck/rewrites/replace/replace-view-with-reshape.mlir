// RUN: npuc-opt %s -p replace-view-with-reshape | filecheck %s

// CHECK-LABEL: @lacking(
// CHECK-NEXT: nn.constant <[2, 12] : tensor<2xi64>>
// CHECK-NEXT: nn.reshape {{.*}}-> tensor<2x12xf32>
// CHECK-NEXT: func.return
func.func @lacking(%x: tensor<2x3x4xf32>) -> (tensor<2x12xf32>) {
  %0 = nn.flatten %x : (tensor<2x3x4xf32>) -> tensor<2x12xf32>
  func.return %0 : tensor<2x12xf32>
}

// CHECK-LABEL: @supported(
// CHECK: nn.squeeze
func.func @supported(%x: tensor<1x4xf32>) -> (tensor<4xf32>) {
  %0 = nn.constant <[0] : tensor<1xi64>>
  %1 = nn.squeeze %x, %0 : (tensor<1x4xf32>, tensor<1xi64>) -> tensor<4xf32>
  func.return %1 : tensor<4xf32>
}
