// RUN: npuc-opt %s -p fuse-convtranspose-affine | filecheck %s

// CHECK-LABEL: @grouped(
// CHECK-NEXT: nn.constant <{{\[\[}}[0.5], [1.0]], {{\[\[}}1.5], [2.0]]] : tensor<2x2x1xf32>>
// CHECK-NEXT: nn.conv_transpose {{.*}} group = 2 {{.*}}-> tensor<1x4x3xf32>
// CHECK-NEXT: func.return
func.func @grouped(%x: tensor<1x2x3xf32>) -> (tensor<1x4x3xf32>) {
  %0 = nn.constant <[[[0.5], [0.5]], [[0.5], [0.5]]] : tensor<2x2x1xf32>>
  %1 = nn.conv_transpose %x, %0 group = 2 : (tensor<1x2x3xf32>, tensor<2x2x1xf32>) -> tensor<1x4x3xf32>
  %2 = nn.constant <[[1.0], [2.0], [3.0], [4.0]] : tensor<4x1xf32>>
  %3 = nn.mul %1, %2 : (tensor<1x4x3xf32>, tensor<4x1xf32>) -> tensor<1x4x3xf32>
  func.return %3 : tensor<1x4x3xf32>
}

// CHECK-LABEL: @along_width(
// CHECK: nn.conv_transpose
// CHECK: nn.mul
func.func @along_width(%x: tensor<1x2x2xf32>) -> (tensor<1x2x2xf32>) {
  %0 = nn.constant <[[[0.5], [0.5]], [[0.5], [0.5]]] : tensor<2x2x1xf32>>
  %1 = nn.conv_transpose %x, %0 : (tensor<1x2x2xf32>, tensor<2x2x1xf32>) -> tensor<1x2x2xf32>
  %2 = nn.constant <[1.0, 2.0] : tensor<2xf32>>
  %3 = nn.mul %1, %2 : (tensor<1x2x2xf32>, tensor<2xf32>) -> tensor<1x2x2xf32>
  func.return %3 : tensor<1x2x2xf32>
}
