// RUN: npuc-opt %s -p fuse-attention-groups | filecheck %s

// CHECK-LABEL: @neighbours(
// CHECK: nn.attention
// CHECK-NEXT: func.return
func.func @neighbours(%0: tensor<1x4x3x4xf32>, %1: tensor<1x2x3x4xf32>) -> (tensor<1x4x3x4xf32>) {
  %2 = nn.constant <[2] : tensor<1xi64>>
  %3 = nn.unsqueeze %1, %2 : (tensor<1x2x3x4xf32>, tensor<1xi64>) -> tensor<1x2x1x3x4xf32>
  %4 = nn.constant <[1, 2, 2, 3, 4] : tensor<5xi64>>
  %5 = nn.expand %3, %4 : (tensor<1x2x1x3x4xf32>, tensor<5xi64>) -> tensor<1x2x2x3x4xf32>
  %6 = nn.constant <[1, 4, 3, 4] : tensor<4xi64>>
  %7 = nn.reshape %5, %6 : (tensor<1x2x2x3x4xf32>, tensor<4xi64>) -> tensor<1x4x3x4xf32>
  %8 = nn.attention %0, %7, %7 : (tensor<1x4x3x4xf32>, tensor<1x4x3x4xf32>, tensor<1x4x3x4xf32>) -> tensor<1x4x3x4xf32>
  func.return %8 : tensor<1x4x3x4xf32>
}

// CHECK-LABEL: @transposed(
// CHECK: nn.reshape
// CHECK: nn.transpose {{.*}}perm = [0, 2, 1, 3]
// CHECK: nn.reshape
// CHECK: nn.transpose {{.*}}perm = [0, 2, 1, 3]
// CHECK: nn.attention
// CHECK-NEXT: func.return
func.func @transposed(%0: tensor<1x4x3x4xf32>, %1: tensor<1x3x8xf32>) -> (tensor<1x4x3x4xf32>) {
  %2 = nn.constant <[1, 3, 2, 1, 4] : tensor<5xi64>>
  %3 = nn.reshape %1, %2 : (tensor<1x3x8xf32>, tensor<5xi64>) -> tensor<1x3x2x1x4xf32>
  %4 = nn.transpose %3 perm = [0, 2, 3, 1, 4] : (tensor<1x3x2x1x4xf32>) -> tensor<1x2x1x3x4xf32>
  %5 = nn.constant <[1, 2, 2, 3, 4] : tensor<5xi64>>
  %6 = nn.expand %4, %5 : (tensor<1x2x1x3x4xf32>, tensor<5xi64>) -> tensor<1x2x2x3x4xf32>
  %7 = nn.constant <[1, 4, 3, 4] : tensor<4xi64>>
  %8 = nn.reshape %6, %7 : (tensor<1x2x2x3x4xf32>, tensor<4xi64>) -> tensor<1x4x3x4xf32>
  %9 = nn.attention %0, %8, %8 : (tensor<1x4x3x4xf32>, tensor<1x4x3x4xf32>, tensor<1x4x3x4xf32>) -> tensor<1x4x3x4xf32>
  func.return %9 : tensor<1x4x3x4xf32>
}

// CHECK-LABEL: @tiled(
// CHECK: nn.reshape
// CHECK: nn.attention
// CHECK-NEXT: func.return
func.func @tiled(%0: tensor<1x4x3x4xf32>, %1: tensor<1x2x3x4xf32>) -> (tensor<1x4x3x4xf32>) {
  %2 = nn.constant <[1] : tensor<1xi64>>
  %3 = nn.unsqueeze %1, %2 : (tensor<1x2x3x4xf32>, tensor<1xi64>) -> tensor<1x1x2x3x4xf32>
  %4 = nn.constant <[1, 2, 2, 3, 4] : tensor<5xi64>>
  %5 = nn.expand %3, %4 : (tensor<1x1x2x3x4xf32>, tensor<5xi64>) -> tensor<1x2x2x3x4xf32>
  %6 = nn.constant <[1, 4, 3, 4] : tensor<4xi64>>
  %7 = nn.reshape %5, %6 : (tensor<1x2x2x3x4xf32>, tensor<4xi64>) -> tensor<1x4x3x4xf32>
  %8 = nn.attention %0, %7, %7 : (tensor<1x4x3x4xf32>, tensor<1x4x3x4xf32>, tensor<1x4x3x4xf32>) -> tensor<1x4x3x4xf32>
  func.return %8 : tensor<1x4x3x4xf32>
}
