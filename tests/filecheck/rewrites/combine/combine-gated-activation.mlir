// RUN: npuc-opt %s -p 'combine-gated-activation{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @matches(
// CHECK: nn.conv {{.*}}module.inner = "gated-activation"
// CHECK: nn.sigmoid {{.*}}module.inner = "gated-activation"
// CHECK: nn.mul {{.*}}module.result = "gated-activation"
// CHECK: func.return
func.func @matches(%0: tensor<1x2x3x3xf32>) -> (tensor<1x2x3x3xf32>) {
  %1 = nn.constant <[[[[0.5]], [[0.5]]], [[[0.5]], [[0.5]]]] : tensor<2x2x1x1xf32>>
  %2 = nn.conv %0, %1 : (tensor<1x2x3x3xf32>, tensor<2x2x1x1xf32>) -> tensor<1x2x3x3xf32>
  %3 = nn.sigmoid %2 : (tensor<1x2x3x3xf32>) -> tensor<1x2x3x3xf32>
  %4 = nn.mul %3, %2 : (tensor<1x2x3x3xf32>, tensor<1x2x3x3xf32>) -> tensor<1x2x3x3xf32>
  func.return %4 : tensor<1x2x3x3xf32>
}

// CHECK-LABEL: @other_gate(
// CHECK-NOT: module.
// WHY: 'other_gate' {{.*}}: the gate is computed from another value
func.func @other_gate(%0: tensor<1x2x4x4xf32>) -> (tensor<1x2x4x4xf32>) {
  %1 = nn.constant <[[[[0.5]], [[0.5]]], [[[0.5]], [[0.5]]]] : tensor<2x2x1x1xf32>>
  %2 = nn.conv %0, %1 : (tensor<1x2x4x4xf32>, tensor<2x2x1x1xf32>) -> tensor<1x2x4x4xf32>
  %3 = nn.sigmoid %0 : (tensor<1x2x4x4xf32>) -> tensor<1x2x4x4xf32>
  %4 = nn.mul %2, %3 : (tensor<1x2x4x4xf32>, tensor<1x2x4x4xf32>) -> tensor<1x2x4x4xf32> loc("other_gate")
  func.return %4 : tensor<1x2x4x4xf32>
}
