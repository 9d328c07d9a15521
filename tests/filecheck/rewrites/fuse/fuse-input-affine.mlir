// RUN: npuc-opt %s -p fuse-input-affine | filecheck %s

// CHECK-LABEL: @grouped(
// CHECK-NEXT: nn.constant <[3.0, 7.0, 22.0, 30.0] : tensor<4xf32>>
// CHECK-NEXT: nn.constant <{{\[\[}}[1.0, 2.0]], {{\[\[}}3.0, 4.0]], {{\[\[}}10.0, 12.0]], {{\[\[}}14.0, 16.0]]] : tensor<4x1x2xf32>>
// CHECK-NEXT: nn.conv {{.*}} group = 2 {{.*}}-> tensor<1x4x2xf32>
// CHECK-NEXT: func.return
func.func @grouped(%x: tensor<1x2x3xf32>) -> (tensor<1x4x2xf32>) {
  %0 = nn.constant <[[1.0], [2.0]] : tensor<2x1xf32>>
  %1 = nn.mul %x, %0 : (tensor<1x2x3xf32>, tensor<2x1xf32>) -> tensor<1x2x3xf32>
  %2 = nn.constant <[[1.0], [2.0]] : tensor<2x1xf32>>
  %3 = nn.add %1, %2 : (tensor<1x2x3xf32>, tensor<2x1xf32>) -> tensor<1x2x3xf32>
  %4 = nn.constant <[[[1.0, 2.0]], [[3.0, 4.0]], [[5.0, 6.0]], [[7.0, 8.0]]] : tensor<4x1x2xf32>>
  %5 = nn.conv %3, %4 group = 2 : (tensor<1x2x3xf32>, tensor<4x1x2xf32>) -> tensor<1x4x2xf32>
  func.return %5 : tensor<1x4x2xf32>
}

// CHECK-LABEL: @padded(
// CHECK-NEXT: nn.constant <{{\[\[}}0.5], [1.0]] : tensor<2x1xf32>>
// CHECK-NEXT: nn.add {{.*}}-> tensor<1x2x3xf32>
// CHECK-NEXT: nn.constant <{{\[\[}}[2.0, 4.0], [6.0, 8.0]]] : tensor<1x2x2xf32>>
// CHECK-NEXT: nn.conv {{.*}} pads = [1, 1] {{.*}}-> tensor<1x1x4xf32>
// CHECK-NEXT: func.return
func.func @padded(%x: tensor<1x2x3xf32>) -> (tensor<1x1x4xf32>) {
  %0 = nn.constant <2.0 : tensor<f32>>
  %1 = nn.mul %x, %0 : (tensor<1x2x3xf32>, tensor<f32>) -> tensor<1x2x3xf32>
  %2 = nn.constant <[[1.0], [2.0]] : tensor<2x1xf32>>
  %3 = nn.add %1, %2 : (tensor<1x2x3xf32>, tensor<2x1xf32>) -> tensor<1x2x3xf32>
  %4 = nn.constant <[[[1.0, 2.0], [3.0, 4.0]]] : tensor<1x2x2xf32>>
  %5 = nn.conv %3, %4 pads = [1, 1] : (tensor<1x2x3xf32>, tensor<1x2x2xf32>) -> tensor<1x1x4xf32>
  func.return %5 : tensor<1x1x4xf32>
}

// CHECK-LABEL: @gemm(
// CHECK-NEXT: nn.constant <[4.5, 9.5, 14.5] : tensor<3xf32>>
// CHECK-NEXT: nn.constant <{{\[\[}}1.0, 4.0], [3.0, 8.0], [5.0, 12.0]] : tensor<3x2xf32>>
// CHECK-NEXT: nn.gemm {{.*}} alpha = 0.5 transB = true {{.*}}-> tensor<3x3xf32>
// CHECK-NEXT: func.return
func.func @gemm(%x: tensor<3x2xf32>) -> (tensor<3x3xf32>) {
  %0 = nn.constant <[1.0, 2.0] : tensor<2xf32>>
  %1 = nn.mul %x, %0 : (tensor<3x2xf32>, tensor<2xf32>) -> tensor<3x2xf32>
  %2 = nn.constant <[1.0, 2.0] : tensor<2xf32>>
  %3 = nn.add %1, %2 : (tensor<3x2xf32>, tensor<2xf32>) -> tensor<3x2xf32>
  %4 = nn.constant <[[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]] : tensor<3x2xf32>>
  %5 = nn.constant <[1.0, 2.0, 3.0] : tensor<3xf32>>
  %6 = nn.gemm %3, %4, %5 alpha = 0.5 beta = 2.0 transB = true : (tensor<3x2xf32>, tensor<3x2xf32>, tensor<3xf32>) -> tensor<3x3xf32>
  func.return %6 : tensor<3x3xf32>
}

// CHECK-LABEL: @padded_shift(
// CHECK: nn.add
// CHECK: nn.conv
func.func @padded_shift(%x: tensor<1x2x3xf32>) -> (tensor<1x1x4xf32>) {
  %0 = nn.constant <1.0 : tensor<f32>>
  %1 = nn.add %x, %0 : (tensor<1x2x3xf32>, tensor<f32>) -> tensor<1x2x3xf32>
  %2 = nn.constant <[[[1.0, 2.0], [3.0, 4.0]]] : tensor<1x2x2xf32>>
  %3 = nn.conv %1, %2 pads = [1, 1] : (tensor<1x2x3xf32>, tensor<1x2x2xf32>) -> tensor<1x1x4xf32>
  func.return %3 : tensor<1x1x4xf32>
}

// CHECK-LABEL: @along_width(
// CHECK: nn.mul
// CHECK: nn.conv
func.func @along_width(%x: tensor<1x2x2xf32>) -> (tensor<1x1x2xf32>) {
  %0 = nn.constant <[1.0, 2.0] : tensor<2xf32>>
  %1 = nn.mul %x, %0 : (tensor<1x2x2xf32>, tensor<2xf32>) -> tensor<1x2x2xf32>
  %2 = nn.constant <[[[1.0], [2.0]]] : tensor<1x2x1xf32>>
  %3 = nn.conv %1, %2 : (tensor<1x2x2xf32>, tensor<1x2x1xf32>) -> tensor<1x1x2xf32>
  func.return %3 : tensor<1x1x2xf32>
}
