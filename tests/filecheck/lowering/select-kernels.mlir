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
// NONE-NOT: {{nn.transpose|= npu[.]}}
// NONE: func.return
func.func @block(%x: tensor<1x3x8x8xf32>, %w: tensor<2x3x3x3xf32>, %d: tensor<2x1x3x3xf32>, %p: tensor<4x2x1x1xf32>) -> tensor<1x4x4x4xf32> {
  %a = nn.conv %x, %w : (tensor<1x3x8x8xf32>, tensor<2x3x3x3xf32>) -> tensor<1x2x6x6xf32>
  %r = nn.relu %a : (tensor<1x2x6x6xf32>) -> tensor<1x2x6x6xf32>
  %b = nn.conv %r, %d group = 2 : (tensor<1x2x6x6xf32>, tensor<2x1x3x3xf32>) -> tensor<1x2x4x4xf32>
  %c = nn.conv %b, %p : (tensor<1x2x4x4xf32>, tensor<4x2x1x1xf32>) -> tensor<1x4x4x4xf32>
  func.return %c : tensor<1x4x4x4xf32>
}

// CHECK-LABEL: @axis_ops_follow_the_layout(
// CHECK-NEXT: nn.concat %x, %x axis = 3
// CHECK: npu.gather {{.*}} axis = 1
// CHECK: nn.transpose
// CHECK-NEXT: func.return
func.func @axis_ops_follow_the_layout(%x: tensor<1x4x5x3xf32>, %i: tensor<2xi64>) -> tensor<1x6x2x5xf32> {
  %t = nn.transpose %x perm = [0, 3, 1, 2] : (tensor<1x4x5x3xf32>) -> tensor<1x3x4x5xf32>
  %c = nn.concat %t, %t axis = 1 : (tensor<1x3x4x5xf32>, tensor<1x3x4x5xf32>) -> tensor<1x6x4x5xf32>
  %y = nn.gather %c, %i axis = 2 : (tensor<1x6x4x5xf32>, tensor<2xi64>) -> tensor<1x6x2x5xf32>
  func.return %y : tensor<1x6x2x5xf32>
}

// CHECK-LABEL: @rows(
// CHECK: npu.softmax %x route = "rows" axis = 1
// CHECK: npu.normalize {{.*}} route = "rows" axis = 1
// The composite is spelled out, and its sum gets a kernel.
// CHECK: npu.reduce {{.*}} axes = [0, 1] combiner = "add"
// CHECK: nn.sqrt
func.func @rows(%x: tensor<3x4xf32>, %gain: tensor<4xf32>) -> tensor<1x1xf32> {
  %s = nn.softmax %x axis = 1 : (tensor<3x4xf32>) -> tensor<3x4xf32>
  %n = nn.layer_norm %s, %gain : (tensor<3x4xf32>, tensor<4xf32>) -> tensor<3x4xf32>
  %y = nn.reduce_l2 %n : (tensor<3x4xf32>) -> tensor<1x1xf32>
  func.return %y : tensor<1x1xf32>
}

// CHECK-LABEL: @computed_positions(
// CHECK: nn.constant <[1, 0, 1, 2] :
// CHECK-NEXT: npu.gather %x
// CHECK: nn.constant <[0, 0, 1, 1, 2, 2, 3, 3] :
// CHECK-NEXT: npu.gather
func.func @computed_positions(%x: tensor<3xf32>) -> tensor<8xf32> {
  %pads = nn.constant <[1, 0] : tensor<2xi64>>
  %scales = nn.constant <[2.0] : tensor<1xf32>>
  %p = nn.pad %x, %pads mode = "reflect" : (tensor<3xf32>, tensor<2xi64>) -> tensor<4xf32>
  %y = nn.resize %p, _, %scales : (tensor<4xf32>, tensor<1xf32>) -> tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// CHECK-LABEL: @conv_transpose(
// CHECK: npu.conv_transpose {{.*}} strides = [2, 2] {{.*}} -> tensor<1x6x6x4xf32>
func.func @conv_transpose(%x: tensor<1x2x3x3xf32>, %w: tensor<2x4x2x2xf32>) -> tensor<1x4x6x6xf32> {
  %y = nn.conv_transpose %x, %w strides = [2, 2] : (tensor<1x2x3x3xf32>, tensor<2x4x2x2xf32>) -> tensor<1x4x6x6xf32>
  func.return %y : tensor<1x4x6x6xf32>
}
