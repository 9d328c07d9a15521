// RUN: npuc-opt %s -p fuse-reshape-chain | filecheck %s

// CHECK-LABEL: @three_views(
// CHECK-NEXT: nn.constant <[6, 2, 2] : tensor<3xi64>>
// CHECK-NEXT: nn.reshape {{.*}}-> tensor<6x2x2xf32>
// CHECK-NEXT: func.return
func.func @three_views(%x: tensor<2x3x4xf32>) -> (tensor<6x2x2xf32>) {
  %0 = nn.constant <[0] : tensor<1xi64>>
  %1 = nn.unsqueeze %x, %0 : (tensor<2x3x4xf32>, tensor<1xi64>) -> tensor<1x2x3x4xf32>
  %2 = nn.flatten %1 axis = 3 : (tensor<1x2x3x4xf32>) -> tensor<6x4xf32>
  %3 = nn.constant <[0, 2, -1] : tensor<3xi64>>
  %4 = nn.reshape %2, %3 : (tensor<6x4xf32>, tensor<3xi64>) -> tensor<6x2x2xf32>
  func.return %4 : tensor<6x2x2xf32>
}

// CHECK-LABEL: @symbolic_axes(
// CHECK-NEXT: nn.constant <[0, 2] : tensor<2xi64>>
// CHECK-NEXT: nn.unsqueeze {{.*}}-> tensor<1x?x1x?xf32, ["N", "M"]>
// CHECK-NEXT: func.return
func.func @symbolic_axes(%x: tensor<?x?xf32, ["N", "M"]>) -> (tensor<1x?x1x?xf32, ["N", "M"]>) {
  %0 = nn.constant <[0] : tensor<1xi64>>
  %1 = nn.unsqueeze %x, %0 : (tensor<?x?xf32, ["N", "M"]>, tensor<1xi64>) -> tensor<1x?x?xf32, ["N", "M"]>
  %2 = nn.constant <[2] : tensor<1xi64>>
  %3 = nn.unsqueeze %1, %2 : (tensor<1x?x?xf32, ["N", "M"]>, tensor<1xi64>) -> tensor<1x?x1x?xf32, ["N", "M"]>
  func.return %3 : tensor<1x?x1x?xf32, ["N", "M"]>
}

// CHECK-LABEL: @copies_a_merged_extent(
// CHECK: nn.reshape
// CHECK: nn.reshape
func.func @copies_a_merged_extent(%x: tensor<?x?x4xf32, ["N", "M"]>) -> (tensor<?x?x1xf32, ["N", ""]>) {
  %0 = nn.constant <[0, -1] : tensor<2xi64>>
  %1 = nn.reshape %x, %0 : (tensor<?x?x4xf32, ["N", "M"]>, tensor<2xi64>) -> tensor<?x?xf32, ["N", ""]>
  %2 = nn.constant <[0, 0, 1] : tensor<3xi64>>
  %3 = nn.reshape %1, %2 : (tensor<?x?xf32, ["N", ""]>, tensor<3xi64>) -> tensor<?x?x1xf32, ["N", ""]>
  func.return %3 : tensor<?x?x1xf32, ["N", ""]>
}
