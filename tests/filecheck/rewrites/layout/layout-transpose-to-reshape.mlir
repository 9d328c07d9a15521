// RUN: npuc-opt %s -p layout-transpose-to-reshape | filecheck %s

// CHECK-LABEL: @unit_axis_moved(
// CHECK-NEXT: nn.constant <[2, 4, 1] : tensor<3xi64>>
// CHECK-NEXT: nn.reshape {{.*}}-> tensor<2x4x1xf32>
// CHECK-NEXT: nn.flatten {{.*}}-> tensor<2x4xf32>
// CHECK-NEXT: func.return
func.func @unit_axis_moved(%x: tensor<2x1x4xf32>) -> (tensor<2x4xf32>) {
  %0 = nn.transpose %x perm = [0, 2, 1] : (tensor<2x1x4xf32>) -> tensor<2x4x1xf32>
  %1 = nn.flatten %0 : (tensor<2x4x1xf32>) -> tensor<2x4xf32>
  func.return %1 : tensor<2x4xf32>
}

// CHECK-LABEL: @moves_data(
// CHECK: nn.transpose
// CHECK: nn.flatten
func.func @moves_data(%x: tensor<2x3x4xf32>) -> (tensor<2x12xf32>) {
  %0 = nn.transpose %x perm = [0, 2, 1] : (tensor<2x3x4xf32>) -> tensor<2x4x3xf32>
  %1 = nn.flatten %0 : (tensor<2x4x3xf32>) -> tensor<2x12xf32>
  func.return %1 : tensor<2x12xf32>
}
