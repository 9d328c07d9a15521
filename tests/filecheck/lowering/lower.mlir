// RUN: npuc-opt %s -p lower | npuc-opt | filecheck %s
// RUN: npuc-opt %s -p 'lower{disable=fuse-epilogues,tile-loops}' | filecheck %s --check-prefix BARE

// CHECK-LABEL: @conv_relu(
// CHECK: loop.alloc at
// CHECK: loop.step kernel = "npu.conv" route = "igemm"
// CHECK: loop.parallel
// CHECK: loop.matmul
// CHECK: arith.maximumf
// CHECK-NOT: nn.relu
// CHECK: func.return {{.*}} : memref<1x4x6x6xf32>
// BARE-NOT: loop.parallel
// BARE: loop.matmul
// BARE: loop.step kernel = "nn.relu"
func.func @conv_relu(%x: tensor<1x3x6x6xf32>, %w: tensor<4x3x3x3xf32>) -> tensor<1x4x6x6xf32> {
  %c = nn.conv %x, %w pads = [1, 1, 1, 1] : (tensor<1x3x6x6xf32>, tensor<4x3x3x3xf32>) -> tensor<1x4x6x6xf32>
  %y = nn.relu %c : (tensor<1x4x6x6xf32>) -> tensor<1x4x6x6xf32>
  func.return %y : tensor<1x4x6x6xf32>
}
