// RUN: npuc-opt %s -p fuse-pixel-shuffle | filecheck %s

// CHECK-LABEL: @pixel_shuffle(
// CHECK-NEXT: nn.depth_to_space {{.*}} blocksize = 2 mode = "CRD" {{.*}}-> tensor<1x2x6x6xf32>
// CHECK-NEXT: func.return
func.func @pixel_shuffle(%x: tensor<1x8x3x3xf32>) -> (tensor<1x2x6x6xf32>) {
  %0 = nn.constant <[1, 2, 2, 2, 3, 3] : tensor<6xi64>>
  %1 = nn.reshape %x, %0 : (tensor<1x8x3x3xf32>, tensor<6xi64>) -> tensor<1x2x2x2x3x3xf32>
  %2 = nn.transpose %1 perm = [0, 1, 4, 2, 5, 3] : (tensor<1x2x2x2x3x3xf32>) -> tensor<1x2x3x2x3x2xf32>
  %3 = nn.constant <[1, 2, 6, 6] : tensor<4xi64>>
  %4 = nn.reshape %2, %3 : (tensor<1x2x3x2x3x2xf32>, tensor<4xi64>) -> tensor<1x2x6x6xf32>
  func.return %4 : tensor<1x2x6x6xf32>
}

// CHECK-LABEL: @to_depth(
// CHECK-NEXT: nn.space_to_depth {{.*}} blocksize = 2 {{.*}}-> tensor<1x8x2x2xf32>
// CHECK-NEXT: func.return
func.func @to_depth(%x: tensor<1x2x4x4xf32>) -> (tensor<1x8x2x2xf32>) {
  %0 = nn.constant <[1, 2, 2, 2, 2, 2] : tensor<6xi64>>
  %1 = nn.reshape %x, %0 : (tensor<1x2x4x4xf32>, tensor<6xi64>) -> tensor<1x2x2x2x2x2xf32>
  %2 = nn.transpose %1 perm = [0, 3, 5, 1, 2, 4] : (tensor<1x2x2x2x2x2xf32>) -> tensor<1x2x2x2x2x2xf32>
  %3 = nn.constant <[1, 8, 2, 2] : tensor<4xi64>>
  %4 = nn.reshape %2, %3 : (tensor<1x2x2x2x2x2xf32>, tensor<4xi64>) -> tensor<1x8x2x2xf32>
  func.return %4 : tensor<1x8x2x2xf32>
}

// CHECK-LABEL: @other_order(
// CHECK: nn.reshape
// CHECK: nn.transpose
// CHECK: nn.reshape
func.func @other_order(%x: tensor<1x8x3x3xf32>) -> (tensor<1x2x6x6xf32>) {
  %0 = nn.constant <[1, 2, 2, 2, 3, 3] : tensor<6xi64>>
  %1 = nn.reshape %x, %0 : (tensor<1x8x3x3xf32>, tensor<6xi64>) -> tensor<1x2x2x2x3x3xf32>
  %2 = nn.transpose %1 perm = [0, 1, 4, 3, 5, 2] : (tensor<1x2x2x2x3x3xf32>) -> tensor<1x2x3x2x3x2xf32>
  %3 = nn.constant <[1, 2, 6, 6] : tensor<4xi64>>
  %4 = nn.reshape %2, %3 : (tensor<1x2x3x2x3x2xf32>, tensor<4xi64>) -> tensor<1x2x6x6xf32>
  func.return %4 : tensor<1x2x6x6xf32>
}
