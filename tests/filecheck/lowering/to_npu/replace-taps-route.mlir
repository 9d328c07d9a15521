// RUN: npuc-opt %s -p select-kernels | filecheck %s
// RUN: npuc-opt %s -p 'select-kernels{disable=replace-taps-route}' | filecheck %s --check-prefix OFF
// RUN: npuc-opt %s -p select-kernels,lower-to-loops | filecheck %s --check-prefix LOOP

// OFF-NOT: "taps"

// One product for all four taps, then a sum for each phase.
// CHECK-LABEL: @upsampling(
// CHECK: npu.conv_transpose {{.*}} route = "taps"
// LOOP-LABEL: @upsampling(
// LOOP: loop.matmul
// LOOP-NOT: loop.matmul
// LOOP-COUNT-2: loop.reduce
func.func @upsampling(%x: tensor<1x8x5xf32>, %w: tensor<8x1x4xf32>) -> tensor<1x1x12xf32> {
  %y = nn.conv_transpose %x, %w strides = [2] : (tensor<1x8x5xf32>, tensor<8x1x4xf32>) -> tensor<1x1x12xf32>
  func.return %y : tensor<1x1x12xf32>
}

// CHECK-LABEL: @few_filters(
// CHECK: npu.conv {{.*}} route = "taps"
func.func @few_filters(%x: tensor<1x8x20xf32>, %w: tensor<2x8x3xf32>) -> tensor<1x2x18xf32> {
  %y = nn.conv %x, %w : (tensor<1x8x20xf32>, tensor<2x8x3xf32>) -> tensor<1x2x18xf32>
  func.return %y : tensor<1x2x18xf32>
}

// CHECK-LABEL: @mostly_border(
// CHECK: npu.conv {{.*}} route = "igemm"
func.func @mostly_border(%x: tensor<1x8x3xf32>, %w: tensor<2x8x3xf32>) -> tensor<1x2x1xf32> {
  %y = nn.conv %x, %w : (tensor<1x8x3xf32>, tensor<2x8x3xf32>) -> tensor<1x2x1xf32>
  func.return %y : tensor<1x2x1xf32>
}
