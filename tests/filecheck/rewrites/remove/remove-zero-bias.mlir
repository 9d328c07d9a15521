// RUN: npuc-opt %s -p remove-zero-bias | filecheck %s

// CHECK-LABEL: @zero_bias(
// CHECK-NEXT: nn.constant <{{\[\[}}[0.5], [0.5], [0.5]], {{\[\[}}0.5], [0.5], [0.5]]] : tensor<2x3x1xf32>>
// CHECK-NEXT: nn.conv {{.*}}-> tensor<1x2x4xf32>
// CHECK-NEXT: func.return
func.func @zero_bias(%x: tensor<1x3x4xf32>) -> (tensor<1x2x4xf32>) {
  %0 = nn.constant <[[[0.5], [0.5], [0.5]], [[0.5], [0.5], [0.5]]] : tensor<2x3x1xf32>>
  %1 = nn.constant <[0.0, 0.0] : tensor<2xf32>>
  %2 = nn.conv %x, %0, %1 : (tensor<1x3x4xf32>, tensor<2x3x1xf32>, tensor<2xf32>) -> tensor<1x2x4xf32>
  func.return %2 : tensor<1x2x4xf32>
}

// CHECK-LABEL: @tiny_bias(
// CHECK-NEXT: nn.constant <{{\[\[}}[0.5], [0.5], [0.5]], {{\[\[}}0.5], [0.5], [0.5]]] : tensor<2x3x1xf32>>
// CHECK-NEXT: nn.constant <[0.0, 1.0e-09] : tensor<2xf32>>
// CHECK-NEXT: nn.conv {{.*}}-> tensor<1x2x4xf32>
// CHECK-NEXT: func.return
func.func @tiny_bias(%x: tensor<1x3x4xf32>) -> (tensor<1x2x4xf32>) {
  %0 = nn.constant <[[[0.5], [0.5], [0.5]], [[0.5], [0.5], [0.5]]] : tensor<2x3x1xf32>>
  %1 = nn.constant <[0.0, 1.0e-09] : tensor<2xf32>>
  %2 = nn.conv %x, %0, %1 : (tensor<1x3x4xf32>, tensor<2x3x1xf32>, tensor<2xf32>) -> tensor<1x2x4xf32>
  func.return %2 : tensor<1x2x4xf32>
}
