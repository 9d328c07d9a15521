// RUN: npuc-opt %s -p fuse-parallel-linear | filecheck %s

// CHECK-LABEL: @three(
// CHECK: nn.matmul
// CHECK: nn.split {{.*}}axis = -1 outputs = 3
// CHECK: nn.mul
// CHECK: nn.sub
// CHECK-NEXT: func.return
func.func @three(%0: tensor<2x2xf32>) -> (tensor<2x2xf32>) {
  %1 = nn.constant <[[1.1, -1.4], [-0.4, -0.8]] : tensor<2x2xf32>>
  %2 = nn.matmul %0, %1 : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %3 = nn.constant <[[0.6, -0.1], [0.1, -0.0]] : tensor<2x2xf32>>
  %4 = nn.matmul %0, %3 : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %5 = nn.constant <[[-0.2, 1.2], [0.8, -1.4]] : tensor<2x2xf32>>
  %6 = nn.matmul %0, %5 : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %7 = nn.mul %2, %4 : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %8 = nn.sub %7, %6 : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  func.return %8 : tensor<2x2xf32>
}

// CHECK-LABEL: @one_bias(
// CHECK: nn.matmul
// CHECK: nn.add
// CHECK: nn.split {{.*}}axis = -1 outputs = 3
// CHECK: nn.mul
// CHECK: nn.sub
// CHECK-NEXT: func.return
func.func @one_bias(%0: tensor<2x3x2xf32>) -> (tensor<2x3x2xf32>) {
  %1 = nn.constant <[[1.1, -1.4], [-0.4, -0.8]] : tensor<2x2xf32>>
  %2 = nn.matmul %0, %1 : (tensor<2x3x2xf32>, tensor<2x2xf32>) -> tensor<2x3x2xf32>
  %3 = nn.constant <[[0.6, -0.1], [0.1, -0.0]] : tensor<2x2xf32>>
  %4 = nn.matmul %0, %3 : (tensor<2x3x2xf32>, tensor<2x2xf32>) -> tensor<2x3x2xf32>
  %5 = nn.constant <[[-0.2, 1.2], [0.8, -1.4]] : tensor<2x2xf32>>
  %6 = nn.matmul %0, %5 : (tensor<2x3x2xf32>, tensor<2x2xf32>) -> tensor<2x3x2xf32>
  %7 = nn.constant <[0.8, -0.9] : tensor<2xf32>>
  %8 = nn.add %4, %7 : (tensor<2x3x2xf32>, tensor<2xf32>) -> tensor<2x3x2xf32>
  %9 = nn.mul %2, %8 : (tensor<2x3x2xf32>, tensor<2x3x2xf32>) -> tensor<2x3x2xf32>
  %10 = nn.sub %9, %6 : (tensor<2x3x2xf32>, tensor<2x3x2xf32>) -> tensor<2x3x2xf32>
  func.return %10 : tensor<2x3x2xf32>
}

// CHECK-LABEL: @two(
// CHECK: nn.matmul
// CHECK: nn.mul
// CHECK-NEXT: func.return
func.func @two(%0: tensor<2x2xf32>) -> (tensor<2x2xf32>) {
  %1 = nn.constant <[[1.1, -1.4], [-0.4, -0.8]] : tensor<2x2xf32>>
  %2 = nn.matmul %0, %1 : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %3 = nn.constant <[[0.6, -0.1], [0.1, -0.0]] : tensor<2x2xf32>>
  %4 = nn.matmul %0, %3 : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %5 = nn.mul %2, %4 : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  func.return %5 : tensor<2x2xf32>
}
