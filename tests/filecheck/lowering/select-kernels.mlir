// RUN: npuc-opt %s -p select-kernels | filecheck %s
// RUN: npuc-opt %s -p 'select-kernels{disable=depthwise}' | filecheck %s --check-prefix NO-DEPTHWISE
// RUN: npuc-opt %s -p 'select-kernels{disable=depthwise,igemm}' | filecheck %s --check-prefix LAST
// RUN: npuc-opt %s -p 'select-kernels{disable=depthwise,igemm,gemm}' | filecheck %s --check-prefix NONE

// Transposes remain only at the edges: each kernel reads the result before it directly.
// CHECK-LABEL: @block(
// CHECK: %[[IN:.*]] = nn.transpose %x perm = [0, 2, 3, 1]
// CHECK: %[[A:.*]] = npu.conv %[[IN]], {{.*}} route = "igemm"
// CHECK: %[[R:.*]] = nn.relu %[[A]] :
// CHECK: %[[B:.*]] = npu.depthwise_conv %[[R]], {{.*}} route = "depthwise"
// CHECK: %[[C:.*]] = npu.conv %[[B]], {{.*}} route = "gemm"
// CHECK: nn.transpose %[[C]] perm = [0, 3, 1, 2]
// CHECK-NEXT: func.return

// NO-DEPTHWISE: npu.conv {{.*}} route = "igemm"
// NO-DEPTHWISE: npu.conv {{.*}} route = "igemm" {{.*}} groups = 2
// NO-DEPTHWISE: npu.conv {{.*}} route = "gemm"

// LAST: npu.conv {{.*}} route = "gemm"
// LAST: nn.conv {{.*}} group = 2
// LAST: npu.conv {{.*}} route = "gemm"

// With no route left, the layout stays as it was.
// NONE-NOT: {{nn.transpose|npu[.]}}
// NONE: func.return
func.func @block(%x: tensor<1x3x8x8xf32>, %w: tensor<2x3x3x3xf32>, %d: tensor<2x1x3x3xf32>, %p: tensor<4x2x1x1xf32>) -> tensor<1x4x4x4xf32> {
  %a = nn.conv %x, %w : (tensor<1x3x8x8xf32>, tensor<2x3x3x3xf32>) -> tensor<1x2x6x6xf32>
  %r = nn.relu %a : (tensor<1x2x6x6xf32>) -> tensor<1x2x6x6xf32>
  %b = nn.conv %r, %d group = 2 : (tensor<1x2x6x6xf32>, tensor<2x1x3x3xf32>) -> tensor<1x2x4x4xf32>
  %c = nn.conv %b, %p : (tensor<1x2x4x4xf32>, tensor<4x2x1x1xf32>) -> tensor<1x4x4x4xf32>
  func.return %c : tensor<1x4x4x4xf32>
}
