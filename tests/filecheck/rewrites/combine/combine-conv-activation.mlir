// RUN: npuc-opt %s -p 'combine-conv-activation{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @matches(
// CHECK: nn.conv {{.*}}module.inner = "conv-activation"
// CHECK: nn.relu {{.*}}module.result = "conv-activation"
// CHECK: func.return
func.func @matches(%0: tensor<1x2x3x3xf32>) -> (tensor<1x2x3x3xf32>) {
  %1 = nn.constant <[[[[0.5]], [[0.5]]], [[[0.5]], [[0.5]]]] : tensor<2x2x1x1xf32>>
  %2 = nn.conv %0, %1 : (tensor<1x2x3x3xf32>, tensor<2x2x1x1xf32>) -> tensor<1x2x3x3xf32>
  %3 = nn.relu %2 : (tensor<1x2x3x3xf32>) -> tensor<1x2x3x3xf32>
  func.return %3 : tensor<1x2x3x3xf32>
}

// CHECK-LABEL: @conv_is_an_output(
// CHECK-NOT: module.
// WHY: 'conv_is_an_output' {{.*}}: nn.conv has other users
func.func @conv_is_an_output(%0: tensor<1x2x4x4xf32>) -> (tensor<1x2x4x4xf32>, tensor<1x2x4x4xf32>) {
  %1 = nn.constant <[[[[0.5]], [[0.5]]], [[[0.5]], [[0.5]]]] : tensor<2x2x1x1xf32>>
  %2 = nn.conv %0, %1 : (tensor<1x2x4x4xf32>, tensor<2x2x1x1xf32>) -> tensor<1x2x4x4xf32>
  %3 = nn.relu %2 : (tensor<1x2x4x4xf32>) -> tensor<1x2x4x4xf32> loc("conv_is_an_output")
  func.return %3, %2 : tensor<1x2x4x4xf32>, tensor<1x2x4x4xf32>
}

// CHECK-LABEL: @fed_bound(
// CHECK-NOT: module.
// WHY: 'fed_bound' {{.*}}: a bound or slope is not a constant
func.func @fed_bound(%0: tensor<1x2x4x4xf32>, %1: tensor<f32>) -> (tensor<1x2x4x4xf32>) {
  %2 = nn.constant <[[[[0.5]], [[0.5]]], [[[0.5]], [[0.5]]]] : tensor<2x2x1x1xf32>>
  %3 = nn.conv %0, %2 : (tensor<1x2x4x4xf32>, tensor<2x2x1x1xf32>) -> tensor<1x2x4x4xf32>
  %4 = nn.clip %3, %1 : (tensor<1x2x4x4xf32>, tensor<f32>) -> tensor<1x2x4x4xf32> loc("fed_bound")
  func.return %4 : tensor<1x2x4x4xf32>
}
