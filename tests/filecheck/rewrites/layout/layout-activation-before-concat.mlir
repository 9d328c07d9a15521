// RUN: npuc-opt %s -p 'layout-activation-before-concat{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @matches(
// CHECK: nn.conv
// CHECK: nn.conv
// CHECK: nn.relu
// CHECK: nn.relu
// CHECK: nn.concat
// CHECK: func.return
func.func @matches(%0: tensor<1x2x3x3xf32>) -> (tensor<1x3x3x3xf32>) {
  %1 = nn.constant <[[[[0.5]], [[0.5]]], [[[0.5]], [[0.5]]]] : tensor<2x2x1x1xf32>>
  %2 = nn.conv %0, %1 : (tensor<1x2x3x3xf32>, tensor<2x2x1x1xf32>) -> tensor<1x2x3x3xf32>
  %3 = nn.constant <0.5 : tensor<1x2x3x3xf32>>
  %4 = nn.conv %0, %3 pads = [1, 1, 1, 1] : (tensor<1x2x3x3xf32>, tensor<1x2x3x3xf32>) -> tensor<1x1x3x3xf32>
  %5 = nn.concat %2, %4 axis = 1 : (tensor<1x2x3x3xf32>, tensor<1x1x3x3xf32>) -> tensor<1x3x3x3xf32>
  %6 = nn.relu %5 : (tensor<1x3x3x3xf32>) -> tensor<1x3x3x3xf32>
  func.return %6 : tensor<1x3x3x3xf32>
}

// CHECK-LABEL: @one_branch_is_an_input(
// CHECK: nn.relu
// WHY: 'one_branch_is_an_input' {{.*}}: operand comes from a graph input, not nn.conv or nn.conv_transpose or nn.gemm
func.func @one_branch_is_an_input(%0: tensor<1x2x4x4xf32>) -> (tensor<1x4x4x4xf32>) {
  %1 = nn.constant <[[[[0.5]], [[0.5]]], [[[0.5]], [[0.5]]]] : tensor<2x2x1x1xf32>>
  %2 = nn.conv %0, %1 : (tensor<1x2x4x4xf32>, tensor<2x2x1x1xf32>) -> tensor<1x2x4x4xf32>
  %3 = nn.concat %2, %0 axis = 1 : (tensor<1x2x4x4xf32>, tensor<1x2x4x4xf32>) -> tensor<1x4x4x4xf32>
  %4 = nn.relu %3 : (tensor<1x4x4x4xf32>) -> tensor<1x4x4x4xf32> loc("one_branch_is_an_input")
  func.return %4 : tensor<1x4x4x4xf32>
}
