// RUN: npuc-opt %s -p layout-cross-reshape | filecheck %s

// CHECK-LABEL: @split_between_transposes(
// CHECK-NEXT: nn.constant <[2, 4, 2, 3] : tensor<4xi64>>
// CHECK-NEXT: nn.reshape {{.*}}-> tensor<2x4x2x3xf32>
// CHECK-NEXT: nn.transpose {{.*}} perm = [0, 1, 3, 2] {{.*}}-> tensor<2x4x3x2xf32>
// CHECK-NEXT: func.return
func.func @split_between_transposes(%x: tensor<2x4x6xf32>) -> (tensor<2x4x3x2xf32>) {
  %0 = nn.transpose %x perm = [0, 2, 1] : (tensor<2x4x6xf32>) -> tensor<2x6x4xf32>
  %1 = nn.constant <[2, 2, 3, 4] : tensor<4xi64>>
  %2 = nn.reshape %0, %1 : (tensor<2x6x4xf32>, tensor<4xi64>) -> tensor<2x2x3x4xf32>
  %3 = nn.transpose %2 perm = [0, 3, 2, 1] : (tensor<2x2x3x4xf32>) -> tensor<2x4x3x2xf32>
  func.return %3 : tensor<2x4x3x2xf32>
}

// CHECK-LABEL: @merged_heads(
// CHECK-NEXT: nn.transpose {{.*}} perm = [0, 2, 3, 1] {{.*}}-> tensor<2x4x5x3xf32>
// CHECK-NEXT: nn.constant <[8, 5, 3] : tensor<3xi64>>
// CHECK-NEXT: nn.reshape {{.*}}-> tensor<8x5x3xf32>
// CHECK-NEXT: func.return
func.func @merged_heads(%x: tensor<2x3x4x5xf32>) -> (tensor<8x5x3xf32>) {
  %0 = nn.transpose %x perm = [0, 2, 1, 3] : (tensor<2x3x4x5xf32>) -> tensor<2x4x3x5xf32>
  %1 = nn.constant <[8, 3, 5] : tensor<3xi64>>
  %2 = nn.reshape %0, %1 : (tensor<2x4x3x5xf32>, tensor<3xi64>) -> tensor<8x3x5xf32>
  %3 = nn.transpose %2 perm = [0, 2, 1] : (tensor<8x3x5xf32>) -> tensor<8x5x3xf32>
  func.return %3 : tensor<8x5x3xf32>
}

// CHECK-LABEL: @between_views(
// CHECK-NEXT: nn.transpose {{.*}} perm = [0, 1, 3, 2] {{.*}}-> tensor<2x3x5x4xf32>
// CHECK-NEXT: func.return
func.func @between_views(%x: tensor<2x3x4x5xf32>) -> (tensor<2x3x5x4xf32>) {
  %0 = nn.constant <[6, 4, 5] : tensor<3xi64>>
  %1 = nn.reshape %x, %0 : (tensor<2x3x4x5xf32>, tensor<3xi64>) -> tensor<6x4x5xf32>
  %2 = nn.transpose %1 perm = [0, 2, 1] : (tensor<6x4x5xf32>) -> tensor<6x5x4xf32>
  %3 = nn.constant <[2, 3, 5, 4] : tensor<4xi64>>
  %4 = nn.reshape %2, %3 : (tensor<6x5x4xf32>, tensor<4xi64>) -> tensor<2x3x5x4xf32>
  func.return %4 : tensor<2x3x5x4xf32>
}

// CHECK-LABEL: @mixes_axes(
// CHECK: nn.transpose
// CHECK: nn.reshape
// CHECK: nn.transpose
func.func @mixes_axes(%x: tensor<4x6xf32>) -> (tensor<8x3xf32>) {
  %0 = nn.transpose %x perm = [1, 0] : (tensor<4x6xf32>) -> tensor<6x4xf32>
  %1 = nn.constant <[3, 8] : tensor<2xi64>>
  %2 = nn.reshape %0, %1 : (tensor<6x4xf32>, tensor<2xi64>) -> tensor<3x8xf32>
  %3 = nn.transpose %2 perm = [1, 0] : (tensor<3x8xf32>) -> tensor<8x3xf32>
  func.return %3 : tensor<8x3xf32>
}
