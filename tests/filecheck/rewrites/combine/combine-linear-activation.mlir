// RUN: npuc-opt %s -p 'combine-linear-activation{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @matches(
// CHECK: nn.matmul {{.*}}module.inner = "linear-activation"
// CHECK: nn.add {{.*}}module.inner = "linear-activation"
// CHECK: nn.relu {{.*}}module.result = "linear-activation"
// CHECK: func.return
func.func @matches(%0: tensor<2x3x4xf32>) -> (tensor<2x3x2xf32>) {
  %1 = nn.constant <[[0.5, 0.5], [0.5, 0.5], [0.5, 0.5], [0.5, 0.5]] : tensor<4x2xf32>>
  %2 = nn.matmul %0, %1 : (tensor<2x3x4xf32>, tensor<4x2xf32>) -> tensor<2x3x2xf32>
  %3 = nn.constant <[0.5, 0.5] : tensor<2xf32>>
  %4 = nn.add %2, %3 : (tensor<2x3x2xf32>, tensor<2xf32>) -> tensor<2x3x2xf32>
  %5 = nn.relu %4 : (tensor<2x3x2xf32>) -> tensor<2x3x2xf32>
  func.return %5 : tensor<2x3x2xf32>
}

// CHECK-LABEL: @two_activations(
// CHECK-NOT: module.
// WHY: 'two_activations' {{.*}}: the weight is not a constant
func.func @two_activations(%0: tensor<2x2xf32>) -> (tensor<2x2xf32>) {
  %1 = nn.matmul %0, %0 : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %2 = nn.relu %1 : (tensor<2x2xf32>) -> tensor<2x2xf32> loc("two_activations")
  func.return %2 : tensor<2x2xf32>
}
