// RUN: npuc-opt %s -p layout-hoist-elementwise | filecheck %s

// CHECK-LABEL: @bias(
// CHECK-NEXT: nn.constant <0.5 : tensor<4x6xf32>>
// CHECK-NEXT: nn.matmul {{.*}}-> tensor<5x6xf32>
// CHECK-NEXT: nn.constant <[5, 2, 3] : tensor<3xi64>>
// CHECK-NEXT: nn.constant <[1.0, 2.0, 3.0, 4.0, 5.0, 6.0] : tensor<6xf32>>
// CHECK-NEXT: nn.add {{.*}}-> tensor<5x6xf32>
// CHECK-NEXT: nn.reshape {{.*}}-> tensor<5x2x3xf32>
// CHECK-NEXT: nn.transpose {{.*}} perm = [1, 0, 2] {{.*}}-> tensor<2x5x3xf32>
// CHECK-NEXT: func.return
func.func @bias(%x: tensor<5x4xf32>) -> (tensor<2x5x3xf32>) {
  %0 = nn.constant <0.5 : tensor<4x6xf32>>
  %1 = nn.matmul %x, %0 : (tensor<5x4xf32>, tensor<4x6xf32>) -> tensor<5x6xf32>
  %2 = nn.constant <[5, 2, 3] : tensor<3xi64>>
  %3 = nn.reshape %1, %2 : (tensor<5x6xf32>, tensor<3xi64>) -> tensor<5x2x3xf32>
  %4 = nn.transpose %3 perm = [1, 0, 2] : (tensor<5x2x3xf32>) -> tensor<2x5x3xf32>
  %5 = nn.constant <[[[1.0, 2.0, 3.0]], [[4.0, 5.0, 6.0]]] : tensor<2x1x3xf32>>
  %6 = nn.add %4, %5 : (tensor<2x5x3xf32>, tensor<2x1x3xf32>) -> tensor<2x5x3xf32>
  func.return %6 : tensor<2x5x3xf32>
}

// CHECK-LABEL: @per_row(
// CHECK: nn.matmul
// CHECK: nn.reshape
// CHECK: nn.add
func.func @per_row(%x: tensor<5x4xf32>) -> (tensor<5x2x3xf32>) {
  %0 = nn.constant <0.5 : tensor<4x6xf32>>
  %1 = nn.matmul %x, %0 : (tensor<5x4xf32>, tensor<4x6xf32>) -> tensor<5x6xf32>
  %2 = nn.constant <[5, 2, 3] : tensor<3xi64>>
  %3 = nn.reshape %1, %2 : (tensor<5x6xf32>, tensor<3xi64>) -> tensor<5x2x3xf32>
  %4 = nn.constant <[[[1.0]], [[2.0]], [[3.0]], [[4.0]], [[5.0]]] : tensor<5x1x1xf32>>
  %5 = nn.add %3, %4 : (tensor<5x2x3xf32>, tensor<5x1x1xf32>) -> tensor<5x2x3xf32>
  func.return %5 : tensor<5x2x3xf32>
}

// CHECK-LABEL: @no_linear(
// CHECK: nn.reshape
// CHECK: nn.relu
func.func @no_linear(%x: tensor<3x4xf32>) -> (tensor<12xf32>) {
  %0 = nn.constant <[12] : tensor<1xi64>>
  %1 = nn.reshape %x, %0 : (tensor<3x4xf32>, tensor<1xi64>) -> tensor<12xf32>
  %2 = nn.relu %1 : (tensor<12xf32>) -> tensor<12xf32>
  func.return %2 : tensor<12xf32>
}
