// RUN: npuc-opt %s -p 'replace-linear-with-conv{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @matches(
// CHECK: nn.reshape
// CHECK: nn.conv
// CHECK: nn.reshape
// CHECK: func.return
func.func @matches(%0: tensor<2x3x4xf32>) -> (tensor<2x3x2xf32>) {
  %1 = nn.constant <[[0.5, 0.5], [0.5, 0.5], [0.5, 0.5], [0.5, 0.5]] : tensor<4x2xf32>>
  %2 = nn.matmul %0, %1 : (tensor<2x3x4xf32>, tensor<4x2xf32>) -> tensor<2x3x2xf32>
  func.return %2 : tensor<2x3x2xf32>
}

// CHECK-LABEL: @two_activations(
// CHECK: nn.matmul
// WHY: 'two_activations' {{.*}}: the weight is not a constant
func.func @two_activations(%0: tensor<2x2xf32>, %1: tensor<2x2xf32>) -> (tensor<2x2xf32>) {
  %2 = nn.matmul %0, %1 : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32> loc("two_activations")
  func.return %2 : tensor<2x2xf32>
}
